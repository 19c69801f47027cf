"""A lake as files for other tools. None of this needs a JVM."""
