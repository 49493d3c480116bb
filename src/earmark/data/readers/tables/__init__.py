"""Readers of general tables: CSV, JSON, Excel, Parquet and rows in memory."""
