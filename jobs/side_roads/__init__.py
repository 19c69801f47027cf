"""The steps of the side-roads stage."""
