"""GPS error that drifts. Each hypothesis has its own Kalman filter, which sees the error only across its road."""

from typing import NamedTuple

from udfs.kernel import Record, inline_kernel

FIELDS = [(name, "f8") for name in ("x", "y", "xx", "xy", "yy")]
OUTLIER = 4.0  # squared deviations, beyond which a fix is as likely to be a spike as to begin a move aside


class Drift(NamedTuple):
    """The error in metres east and north, and its covariance."""

    x: float
    y: float
    xx: float
    xy: float
    yy: float


@inline_kernel
def unknown(variance_m2: float) -> Drift:
    """Before any fix."""
    return Drift(0.0, 0.0, variance_m2, 0.0, variance_m2)


@inline_kernel
def aged(state: Record, kept: float, added_m2: float) -> Drift:
    """A state's drift some time later, when a share of it is left."""
    fade = kept * kept
    return Drift(
        kept * state.x, kept * state.y, fade * state.xx + added_m2, fade * state.xy, fade * state.yy + added_m2
    )


@inline_kernel
def expected(drift: Drift, left_x: float, left_y: float) -> tuple[float, float]:
    """The error along a unit vector, and its variance."""
    variance_m2 = left_x * (drift.xx * left_x + 2 * drift.xy * left_y) + drift.yy * left_y * left_y
    return drift.x * left_x + drift.y * left_y, variance_m2


@inline_kernel
def observe(state: Record, drift: Drift, left_x: float, left_y: float, surprise_m: float, variance_m2: float) -> None:
    """Store the drift as it is after a fix that lay `surprise_m` further along a unit vector than expected."""
    jump_m2 = max(surprise_m * surprise_m / OUTLIER - variance_m2, 0.0) / 2
    xx, xy, yy = drift.xx + jump_m2 * left_x**2, drift.xy + jump_m2 * left_x * left_y, drift.yy + jump_m2 * left_y**2
    with_x, with_y, gain = xx * left_x + xy * left_y, xy * left_x + yy * left_y, 1 / (variance_m2 + 2 * jump_m2)
    state.x, state.y = drift.x + gain * with_x * surprise_m, drift.y + gain * with_y * surprise_m
    state.xx, state.xy, state.yy = xx - gain * with_x**2, xy - gain * with_x * with_y, yy - gain * with_y**2
