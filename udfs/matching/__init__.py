"""Cleaning and map matching of trips."""
