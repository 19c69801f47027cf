"""Which roads to draw at each scale."""
