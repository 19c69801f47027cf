"""What OSM's road classes mean to the product."""

# Lower is more important. A class that OSM does not have ranks as UNKNOWN_RANK.
RANKS = {
    "motorway": 0, "trunk": 1, "primary": 2, "secondary": 3, "tertiary": 4,
    "motorway_link": 0, "trunk_link": 1, "primary_link": 2, "secondary_link": 3, "tertiary_link": 4,
    "unclassified": 5, "road": 5, "residential": 6, "living_street": 7, "service": 8,
}  # fmt: skip
UNKNOWN_RANK = 4
MAIN_RANK = 4  # this and the more important ranks are main roads

# A line layer may hold these. They stay in `segments`, closed to cars.
NOT_FOR_CARS = ("bridleway", "construction", "corridor", "cycleway", "footway", "path", "pedestrian", "platform",
                "proposed", "steps")  # fmt: skip
