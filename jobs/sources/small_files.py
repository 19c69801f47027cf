"""Layers and sheets that the driver reads whole: labels, locks, verdicts and areas."""

import csv
from pathlib import Path

import geopandas as gpd
import pandas as pd
from pyarrow import ArrowException
from pyogrio.errors import DataLayerError, DataSourceError

from conf.errors import InputError
from jobs.sources.layer_files import PARQUET_ENDINGS


def read_labels(path: Path) -> gpd.GeoDataFrame:
    """The features that have a geometry, in WGS84 and with their columns' names in lower case."""
    try:
        layer = gpd.read_parquet(path) if path.suffix.lower() in PARQUET_ENDINGS else gpd.read_file(path)
    except (DataSourceError, DataLayerError, ArrowException, OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read as a layer. {error}") from error
    if not isinstance(layer, gpd.GeoDataFrame) or layer.crs is None:
        raise InputError(f"{path}: it needs a geometry and a coordinate system.")
    layer = layer[~(layer.geometry.isna() | layer.geometry.is_empty)].to_crs(4326)
    return gpd.GeoDataFrame(
        layer.drop(columns=layer.geometry.name).rename(columns=str.lower), geometry=layer.geometry.values
    )


def read_sheet(path: Path) -> pd.DataFrame:
    """A small CSV file as text, with its columns' names in lower case."""
    try:
        sheet = pd.read_csv(
            path,
            sep=None,
            engine="python",
            encoding="utf-8-sig",
            dtype=str,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=[""],
        )
    except (ValueError, OSError, csv.Error) as error:
        raise InputError(f"{path}: cannot be read as CSV in UTF-8. {error}") from error
    return sheet.rename(columns=lambda name: name.strip().lower()).dropna(how="all")
