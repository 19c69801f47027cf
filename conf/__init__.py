"""Settings, table schemas and Spark profiles."""
