"""Where a trip departs from the map. The matching pass finds these while it has each trip in hand."""
