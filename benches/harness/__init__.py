"""Times `host` beside DuckDB, Polars, GNU sort and ripgrep. Run it with `benches/run`."""
