"""The steps of the multilane stage."""
