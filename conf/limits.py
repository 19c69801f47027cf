"""The largest input that is taken. Each lies far above what real data has, and below what a task's memory holds."""

TRIP_FIXES = 10_000_000
LINE_VERTICES = 1_000_000
RECORD_BYTES = 16 << 20
