"""A generated town and a simulated fleet, for the demo, for tests and for training."""
