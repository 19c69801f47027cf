"""Labelled positions, and the candidates that they name."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely
from scipy.spatial import KDTree

from conf.errors import InputError, unknown_name
from conf.patterns import LABELS
from jobs.sources.small_files import read_sheet
from models.folder import SHIPPED
from models.scores import pair_up
from udfs.arrays import shapes_of
from udfs.geometry.frames import on_sphere
from udfs.kernel import Array

OWN_LABELS = SHIPPED.parent / "labels/junctions.csv"
SAME_M = 400


def read_positions(paths: Sequence[Path]) -> pd.DataFrame:
    """`lon`, `lat`, `pattern` and `sure` from CSV files; with none given, the labels that ship."""
    tables = []
    for path in paths or [OWN_LABELS]:
        table = read_sheet(path)
        try:
            table = table.assign(sure=table.get("sure", 1))[["lon", "lat", "pattern", "sure"]].dropna(
                how="all", subset=["lon", "lat", "pattern"]
            )
            table = table.astype({"lon": float, "lat": float, "pattern": str, "sure": float})
        except (KeyError, ValueError) as error:
            raise InputError(f"{path}: expected CSV with the columns lon, lat and pattern. {error}") from error
        if not (table["lon"].between(-180, 180) & table["lat"].between(-90, 90)).all():
            raise InputError(f"{path}: a position is missing, or is not in degrees.")
        table["pattern"] = table["pattern"].str.strip().str.lower()
        for name in set(table["pattern"]) - set(LABELS):
            raise unknown_name(f"pattern (in {path})", name, LABELS)
        tables.append(table.assign(sure=table["sure"] != 0))
    return pd.concat(tables, ignore_index=True)


def pair_with(labels: pd.DataFrame, rows: pa.Table) -> tuple[Array, Array]:
    """The positions of labels and of the rows that they name, one to one."""
    return pair_up(
        on_sphere(labels[["lon", "lat"]].to_numpy()), on_sphere(shapely.get_coordinates(shapes_of(rows))), SAME_M
    )


def within(labels: pd.DataFrame, segments: pa.Table) -> pd.DataFrame:
    """The labels that lie on a region's roads."""
    roads = KDTree(on_sphere(shapely.get_coordinates(shapes_of(segments))))
    return labels[
        np.isfinite(roads.query(on_sphere(labels[["lon", "lat"]].to_numpy()), distance_upper_bound=SAME_M)[0])
    ]
