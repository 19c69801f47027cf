"""`roadwright setup`."""

from argparse import Namespace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conf.cache import cache_folder
from conf.settings import Settings, load_settings
from jobs.commands.run import say
from jobs.locations import log_file
from jobs.session import start_spark
from jobs.simulation.fleet import Plan, simulate_fleet
from jobs.simulation.town import generate_town
from jobs.simulation.ways import segments_of
from models.folder import load_model
from udfs.junctions.candidates import find_candidates
from udfs.junctions.stack import classify
from udfs.matching.bundles import bundle
from udfs.matching.pieces import cut_pieces
from udfs.matching.task import match_task
from udfs.multilane.carriageways import find_carriageways
from udfs.multilane.roads import assemble_roads
from udfs.network.turns import is_link
from udfs.selection.connecting import settle_branches
from udfs.selection.connectors import follow_roads
from udfs.selection.repair import repair


def main(options: Namespace) -> None:
    """Fill the cache."""
    settings = load_settings(options.config, options.set)
    say("Fetching the jars ...")
    start_spark(settings.spark, log_file(), ["s3a://"] * options.s3)
    say("Compiling the kernels ...")
    _compile_kernels(settings)
    say(f"Both are in {cache_folder()}.")


def _compile_kernels(settings: Settings) -> None:
    segments = segments_of(generate_town())
    gps = simulate_fleet(segments, Plan(trips=2, side_roads=0, decoys=0)).gps
    rows = pa.Table.from_pandas(gps.assign(time=gps["time"].astype(np.int64), accuracy_m=0.0, source=0))
    list(match_task(cut_pieces(bundle(rows), settings.cleaning).to_batches(), segments, settings))
    find_carriageways(segments, load_model("multilane").arrays, False)
    found = find_candidates(segments.append_column("is_ramp", pa.array(is_link(segments))))["candidates"].to_pandas()
    classify(found["spans"], found["topology"], load_model("junctions"))
    avenue = segments.filter(pc.equal(segments["class"], "motorway"))
    members = avenue.append_column("is_member", pa.repeat(True, len(avenue))).append_column(
        "probability", pa.repeat(1.0, len(avenue))
    )
    _compile_selection(segments)
    around = members.to_struct_array().combine_chunks()
    assemble_roads(
        pa.table({"root": [0], "around": pa.ListArray.from_arrays([0, len(around)], around)}), settings.multilane
    )


def _compile_selection(segments: pa.Table) -> None:
    numbers = dict.fromkeys(("mark", "stroke_id", "road_id"), 0) | {"level": 5.0, "from_demand": 5.0, "to_demand": 5.0}
    for name, value in (numbers | {"is_connector": False}).items():
        segments = segments.append_column(name, pa.repeat(value, len(segments)))
    repair(segments, 5.0)
    follow_roads(segments)
    settle_branches(segments)
