"""Findings from the deviations of many trips."""
