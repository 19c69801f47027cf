"""Interchanges and their patterns."""
