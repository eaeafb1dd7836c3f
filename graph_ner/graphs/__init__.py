"""Conversion of sentences to batched DGL graphs, shared by training and tagging."""
