from collections import Counter
from itertools import pairwise

import numpy as np
import osmium
import pytest

from conf.classes import RANKS
from conf.errors import InputError
from jobs.simulation.town import generate_town
from jobs.simulation.ways import write_osm
from tests.helpers import build, rows_of
from udfs.geometry.lines import Lines

JUNCTION = """<osm version="0.6">
<node id="1" lon="9.000" lat="47"/><node id="2" lon="9.001" lat="47"/><node id="3" lon="9.002" lat="47"/>
<node id="4" lon="9.001" lat="47.001"><tag k="barrier" v="gate"/></node><node id="5" lon="9.001" lat="47.002"/>
<node id="6" lon="9.003" lat="47"/><node id="7" lon="9.004" lat="47"/>
<way id="1"><nd ref="1"/><nd ref="2"/><tag k="highway" v="primary"/><tag k="name" v="Ægir's &lt;Way&gt;"/></way>
<way id="2"><nd ref="2"/><nd ref="3"/><nd ref="90"/><nd ref="6"/><nd ref="7"/><tag k="highway" v="primary"/></way>
<way id="3"><nd ref="2"/><nd ref="4"/><nd ref="5"/><tag k="highway" v="service"/></way>
<way id="4"><nd ref="91"/><nd ref="92"/><tag k="highway" v="primary"/></way>
<way id="5"><nd ref="4"/><nd ref="3"/><tag k="highway" v="footway"/></way>
<way id="6"><tag k="highway" v="primary"/></way>
<relation id="1"><member type="way" ref="1" role="from"/><member type="node" ref="2" role="via"/>
<member type="way" ref="3" role="to"/><tag k="type" v="restriction"/><tag k="restriction" v="no_left_turn"/></relation>
<relation id="2"><member type="way" ref="3" role="from"/><member type="node" ref="2" role="via"/>
<member type="way" ref="1" role="to"/><tag k="restriction:hgv" v="no_right_turn"/></relation>
</osm>"""


def test_a_clipped_extract_with_restrictions(spark, tmp_path):
    (tmp_path / "map [1].osm").write_text(JUNCTION)
    tables = build(spark, "network", roads=tmp_path / "map [1].osm")
    segments = tables["segments"].to_pandas().set_index("segment_id").sort_values(["way_id", "from_node"])
    expected = [[1, 1, 2, False], [2, 2, 3, False], [2, 6, 7, False], [3, 2, 5, True]]
    assert segments[["way_id", "from_node", "to_node", "barrier"]].to_numpy().tolist() == expected
    assert segments["name"].tolist() == ["Ægir's <Way>", None, None, None]
    banned = tables["segment_links"].to_pandas().query("banned")
    assert [segments["way_id"][banned[end]].tolist() for end in ("from_segment_id", "to_segment_id")] == [[1], [3]]
    assert sorted(tables["rejects"]["position"].to_pylist()) == ["way 4", "way 6"]


def test_every_form_of_a_file_and_overlapping_files_give_the_same_segments(spark, tmp_path, town_files):
    expected = rows_of(build(spark, "network", roads=town_files[0])["segments"])
    for name in ("town.osm.gz", "town.osm.bz2"):
        write_osm(generate_town(), tmp_path / name)
        assert rows_of(build(spark, "network", roads=tmp_path / name)["segments"]) == expected
    assert rows_of(build(spark, "network", roads=tmp_path)["segments"]) == expected


def test_of_overlapping_extracts_the_highest_version_holds(spark, tmp_path):
    old = JUNCTION.replace("<node ", '<node version="1" ').replace("<way ", '<way version="1" ')
    new = old.replace('version="1" id="7" lon="9.004"', 'version="2" id="7" lon="9.0035"')
    new = new.replace('version="1" id="3"><nd ref="2"/><nd ref="4"/>', 'version="2" id="3"><nd ref="2"/>')
    new = new.replace('version="1" id="2"><nd ref="2"/>', 'version="2" id="2"><nd ref="2"/><nd ref="8"/>')
    new = new.replace("<way ", '<node version="1" id="8" lon="9.0015" lat="47"/><way ', 1)
    (tmp_path / "new.osm").write_text(new)
    expected = rows_of(build(spark, "network", roads=tmp_path)["segments"])
    (tmp_path / "old.osm").write_text(old)
    assert rows_of(build(spark, "network", roads=tmp_path)["segments"]) == expected
    assert rows_of(build(spark, "network", roads=tmp_path / "old.osm")["segments"]) != expected
    (tmp_path / "old.osm").write_text(old.replace('<way version="1"', '<way version="2"'))
    with pytest.raises(InputError, match="way 2 different nodes in the same version"):
        build(spark, "network", roads=tmp_path)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("cut.osm.pbf", lambda data: data[:-40], "cut short"),
        ("page.osm.pbf", lambda _: b"<html>Not found</html>", "not an OSM PBF file"),
        ("rotten.osm.pbf", lambda data: data[:-300] + bytes(100) + data[-200:], "damaged"),
        ("cut.osm", lambda _: JUNCTION[:500].encode(), "cut short"),
        ("sea.osm", lambda _: b'<osm version="0.6"/>', "holds no road"),
        ("roads.docx", lambda data: data, "expected either OSM files or line layers"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(spark, tmp_path, town_files, name, damage, message):
    (tmp_path / name).write_bytes(damage(town_files[0].read_bytes()))
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        build(spark, "network", roads=tmp_path / name)


@pytest.mark.parametrize(
    ("name", "split_bytes"),
    [("pt_porto", 1 << 27), ("pt_porto", 250_000), ("es_las_palmas", 700_001), ("au_sydney_cbd", 20_000)],
)
def test_spans_equal_pyosmiums_at_any_split(spark, real_data, name, split_bytes):
    path, expected = real_data / f"osm/{name}.osm.pbf", Counter()
    for way in osmium.FileProcessor(path).with_locations().with_filter(osmium.filter.KeyFilter("highway")):
        if way.is_way() and way.tags["highway"] in RANKS and way.tags.get("area") != "yes":
            at = [(node.lon, node.lat) if node.location.valid() else None for node in way.nodes]
            expected.update((way.id, *sorted(ends)) for ends in pairwise(at) if all(ends))
    segments = build(spark, "network", f"partition.split_bytes={split_bytes}", roads=path)["segments"]
    lines = Lines.from_table(segments)
    ways, at = np.array(segments["way_id"])[lines.owner], list(map(tuple, lines.lonlat.tolist()))
    assert Counter((ways[span], *sorted(at[span : span + 2])) for span in lines.spans) == expected


@pytest.mark.parametrize(("name", "side"), [("gb_milton_keynes", "left"), ("us_harrisburg", "right")])
def test_the_driving_side_is_inferred(spark, real_data, name, side):
    segments = build(spark, "network", roads=real_data / f"osm/{name}.osm.pbf")["segments"]
    assert set(segments["driving_side"].to_pylist()) == {side}
