"""`http:MODEL`: any HTTP service, as earmark.toml describes it."""
