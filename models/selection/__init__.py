"""The networks that score roads for selection."""
