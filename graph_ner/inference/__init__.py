"""Applying a model: preprocessing, tree providers, decoding, tagging and evaluation."""
