"""The steps of the matching stage."""
