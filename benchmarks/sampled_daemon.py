"""The Python workers' daemon, with a timer that writes down what each worker's CPU seconds go to."""

import os
import runpy
import signal
import time
from pathlib import Path
from traceback import walk_stack
from types import FrameType

INTERVAL_S = 0.02
ROOT = Path(__file__).parents[1]


def purpose(frame: FrameType | None) -> str:
    """`loading` libraries and compiled code; the `kernels` with all that they call; or `arrow`, in and out of Spark."""
    files = [each.f_code.co_filename for each, _ in walk_stack(frame)]
    if any("importlib._bootstrap" in file or "/numba/core/caching" in file for file in files):
        return "loading"
    innermost = next((file for file in files if "pyspark/" in file or file.startswith(f"{ROOT}/udfs/")), "")
    return "arrow" if "pyspark/" in innermost or innermost.endswith("udfs/transport.py") else "kernels"


def _start_sampling() -> None:
    log, noted_s = Path(os.environ["ROADWRIGHT_SAMPLES"]).open("a", buffering=1), time.process_time()  # noqa: SIM115

    def note(_: int, frame: FrameType | None) -> None:  # Python calls it once a running kernel has returned
        nonlocal noted_s
        before_s, noted_s = noted_s, time.process_time()
        log.write(f"{purpose(frame)},{noted_s - before_s}\n")
        signal.setitimer(signal.ITIMER_PROF, INTERVAL_S)

    signal.signal(signal.SIGPROF, note)
    signal.setitimer(signal.ITIMER_PROF, INTERVAL_S)


if __name__ == "__main__":
    os.register_at_fork(after_in_child=_start_sampling)
    runpy.run_module("jobs.worker_daemon", run_name="__main__")
