"""Benchmarks that are described in TOML, and the code that turns one into parts to run."""
