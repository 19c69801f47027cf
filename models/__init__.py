"""Networks, training and the shipped weights."""
