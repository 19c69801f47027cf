"""Segments and their dual graph."""
