"""Decoding and scoring of spans. No torch, no DGL."""
