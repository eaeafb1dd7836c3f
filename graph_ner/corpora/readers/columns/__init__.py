"""Column files and CSV tables."""
