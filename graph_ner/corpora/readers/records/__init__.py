"""JSON, Parquet and Arrow records."""
