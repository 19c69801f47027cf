"""Readers that turn a user's files into DataFrames."""
