"""Faces of the planar network."""
