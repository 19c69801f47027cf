"""Multilane meshes and roads."""
