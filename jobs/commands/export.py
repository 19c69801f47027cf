"""`roadwright export`: a lake's tables as files, with no JVM."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from conf.errors import InputError
from conf.tables import PRIVATE
from jobs.exports.geoparquet import write_geoparquet
from jobs.locations import make_folder, replacing
from jobs.snapshot import Snapshot

NOT_FOR_SHARING = (*PRIVATE, "runs")  # that names files


def main(options: Namespace) -> None:
    """Write the tables of a finished run."""
    snapshot = Snapshot(options.lake, options.run)
    for name in options.tables:
        snapshot.open(name)
        if name in NOT_FOR_SHARING and options.format != "geoparquet":
            raise InputError(f"{name} is private, so it is exported only as geoparquet.")
    if options.tables and options.format in ("maproulette", "osmchange"):
        raise InputError(f"The format {options.format} holds findings, and takes no --tables.")
    left_out = [] if options.tables else [f"{name} is left out: {why}." for name, why in snapshot.left_out.items()]
    write = {"geoparquet": _as_geoparquet, "maproulette": _as_challenge, "osmchange": _as_osm_change}.get(
        options.format, _as_layers
    )
    for line in (*left_out, *write(snapshot, make_folder(options.to), options)):
        sys.stdout.write(f"{line}\n")


def _as_geoparquet(snapshot: Snapshot, folder: Path, options: Namespace) -> Iterator[str]:
    for name in options.tables or snapshot.names:
        rows = write_geoparquet(snapshot.open(name), target := folder / f"{name}.parquet")
        yield f"{target}: {rows:,} rows{' (private)' if name in PRIVATE else ''}"


def _as_layers(snapshot: Snapshot, folder: Path, options: Namespace) -> Iterator[str]:
    from jobs.exports.layers import layers_of, write_geojson, write_gpkg, write_pmtiles

    names = options.tables or [name for name in snapshot.names if name not in NOT_FOR_SHARING]
    layers = (layer for name in names for layer in layers_of(snapshot, name))
    if options.format in ("gpkg", "geopackage"):
        with replacing(target := folder / "roadwright.gpkg") as draft:
            write_gpkg(layers, draft)
        yield f"{target}: {', '.join(names)}"
        return
    for name, rows in layers:
        target = folder / f"{name}.{options.format}"
        if "geometry" not in rows.column_names:
            yield f"{name} is left out: it has no geometry."
        elif options.format == "pmtiles" and rows["geometry"].null_count == len(rows):
            target.unlink(missing_ok=True)
            yield f"{name} is left out: it is empty, and PMTiles cannot be."
        else:
            with replacing(target) as draft:
                (write_pmtiles if options.format == "pmtiles" else write_geojson)(name, rows, draft)
            yield f"{target}: {len(rows):,} features"


def _as_challenge(snapshot: Snapshot, folder: Path, _: Namespace) -> Iterator[str]:
    from jobs.exports.findings import write_maproulette

    snapshot.open("side_roads")
    with replacing(target := folder / "challenge.geojson") as draft:
        tasks = write_maproulette(snapshot, draft)
    yield f"{target}: {tasks:,} tasks"


def _as_osm_change(snapshot: Snapshot, folder: Path, options: Namespace) -> Iterator[str]:
    from jobs.exports.osm_change import write_osm_change

    with replacing(target := folder / "side_roads.osc") as draft:
        written, skipped = write_osm_change(snapshot, options.roads, draft)
    yield f"{target}: {written:,} side roads. Review each in JOSM before you upload anything."
    if skipped:
        yield f"{skipped:,} more are left out: their main road is not in the extract as the lake has it."
