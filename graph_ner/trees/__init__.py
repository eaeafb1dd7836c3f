"""Constituency trees: reading, heads and binarisation. No torch, no DGL."""
