"""Remove and reverse busy streets of a real extract, and see which of them a fleet on the true roads reveals."""

import geopandas as gpd
import osmium
import pandas as pd

from benchmarks.harness import WORK, exported, extract, fleet, show
from benchmarks.side_roads import USUAL, found_in

EACH, MIN_TRIPS, MIN_LENGTH_M, APART_M, SAME_M = 20, 15, 150, 200, 20

if __name__ == "__main__":
    truth = fleet("pt_porto", USUAL)
    before = found_in(extract("pt_porto"), truth)
    segments = gpd.read_parquet(before / "segments.parquet")
    segments = segments.to_crs(segments.estimate_utm_crs())
    segments["trips"] = segments["segment_id"].map(
        pd.read_parquet(before / "traversals.parquet")["segment_id"].value_counts()
    )
    ways = segments.fillna({"trips": 0}).dissolve("way_id", {"trips": "min", "length_m": "sum", "oneway": "first"})
    ways = ways[(ways["trips"] >= MIN_TRIPS) & (ways["length_m"] >= MIN_LENGTH_M)].sample(frac=1, random_state=0)
    edits: dict[int, str] = {}
    for way, row in ways.iterrows():
        kind = "wrong_way" if row["oneway"] and list(edits.values()).count("wrong_way") < EACH else "missing_road"
        if list(edits.values()).count(kind) < EACH and not ways.loc[list(edits)].dwithin(row.geometry, APART_M).any():
            edits[way] = kind

    edited = WORK / "edited.osm.pbf"
    with osmium.SimpleWriter(edited, overwrite=True) as writer:
        for item in osmium.FileProcessor(extract("pt_porto")):
            kind = edits.get(item.id) if item.is_way() else None
            if kind != "missing_road":
                writer.add(item.replace(nodes=[node.ref for node in item.nodes][::-1]) if kind else item)
    after = exported("edited", "--roads", edited, "--gps", truth / "gps.parquet", "--only", "side-roads")
    issues = gpd.read_parquet(after / "map_issues.parquet").to_crs(segments.crs)
    show(case="unedited", issues=len(pd.read_parquet(before / "map_issues.parquet")))
    for kind in ("missing_road", "wrong_way"):
        changed, found = ways.loc[[way for way in edits if edits[way] == kind]], issues[issues["kind"] == kind]
        revealed = changed.dwithin(found.union_all(), SAME_M).sum()
        elsewhere = (~found.dwithin(ways.loc[list(edits)].union_all(), SAME_M)).sum()
        show(case=kind, edited=len(changed), revealed=int(revealed), issues=len(found), elsewhere=int(elsewhere))
