"""Training and evaluation: labelled regions in, models and scores out."""
