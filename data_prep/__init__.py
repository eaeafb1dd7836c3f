"""Recipes that turn named corpora into files that graph-ner reads."""
