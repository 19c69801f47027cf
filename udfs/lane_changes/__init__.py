"""Sideways moves of matched trips."""
