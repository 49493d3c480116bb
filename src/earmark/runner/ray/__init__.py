"""Runs local systems on a Ray cluster, for `--ray`."""
