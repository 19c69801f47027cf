"""The patterns of interchanges. `docs/junctions.md` defines them."""

PATTERNS = ("roundabout", "trumpet", "t_shape", "cloverleaf", "butterfly", "turbine", "partial_cloverleaf", "diamond",
            "other")  # fmt: skip
NOT_IN_PAPER = ("roundabout", "partial_cloverleaf")  # its seven classes count these as `other`
LABELS = (*PATTERNS, "none")  # a candidate may be no interchange at all
