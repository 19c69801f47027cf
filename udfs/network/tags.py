"""What OSM's tags say about a road. A line layer's columns are read by the same rules."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from conf.classes import NOT_FOR_CARS

ACCESS_KEYS = ("motorcar", "motor_vehicle", "vehicle", "access")  # the most specific first
ONEWAY_KEYS = ("oneway:motorcar", "oneway:motor_vehicle", "oneway")
KEYS = ("highway", "name", "ref", "junction", "bridge", "tunnel", "layer", *ONEWAY_KEYS, *ACCESS_KEYS)

# Geofabrik's shapefiles write F (forwards), T (backwards) and B (both); Esri's write FT and TF.
FORWARD = ("yes", "true", "1", "1.0", "y", "f", "ft")
BACKWARD = ("-1", "-1.0", "reverse", "t", "tf")
BOTH_WAYS = ("no", "false", "0", "0.0", "n", "b", "reversible", "alternating")
ABSENT = ("", "no", "false", "0", "0.0", "n", "f")
ACCESS = {
    **dict.fromkeys(("no", "agricultural", "forestry", "emergency", "military", "psv", "bus"), "no"),
    **dict.fromkeys(("private", "permit"), "private"),
    **dict.fromkeys(("destination", "delivery", "customers", "residents"), "destination"),
}


def road_attributes(tags: pa.Table) -> dict[str, pa.Array]:
    """The attributes of `segments`, and `backward`, from a text column for each of `KEYS`."""

    def value(*keys: str) -> pd.Series:
        given = pc.coalesce(*(tags[key] for key in keys), "")
        return pc.utf8_lower(pc.utf8_trim_whitespace(given)).to_pandas()

    highway, oneway = value("highway"), value(*ONEWAY_KEYS)
    roundabout = value("junction").isin(("roundabout", "circular"))
    implied = (roundabout | (highway == "motorway")) & ~oneway.isin(BOTH_WAYS)
    access = value(*ACCESS_KEYS).map(ACCESS).fillna("yes").where(~highway.isin(NOT_FOR_CARS), "no")
    layer = pd.to_numeric(value("layer"), errors="coerce").fillna(0).clip(-99, 99)
    flags = {
        "oneway": oneway.isin(FORWARD + BACKWARD) | implied,
        "backward": oneway.isin(BACKWARD),
        "roundabout": roundabout,
        "bridge": ~value("bridge").isin(ABSENT),
        "tunnel": ~value("tunnel").isin(ABSENT),
    }
    return {
        "class": tags["highway"], "name": tags["name"], "ref": tags["ref"], "access": pa.array(access, pa.string()),
        "layer": pa.array(layer.to_numpy(np.int32)),
        **{name: pa.array(flag, pa.bool_()) for name, flag in flags.items()},
    }  # fmt: skip
