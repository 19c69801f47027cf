"""Each published figure is one command here; `docs/benchmarks.md` lists them."""
