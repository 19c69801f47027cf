"""Spark and Sedona: the stages, partitioning, the lake and the command line."""
