"""Lines as flat arrays, metric frames, ids and noding."""
