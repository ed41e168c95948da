"""Raw log lines in, normalized events out. Light enough for hooks: no polars, no DuckDB."""
