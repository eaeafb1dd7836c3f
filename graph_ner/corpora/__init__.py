"""Corpus loading: file formats, directory layouts and splits. Imports no torch and no DGL."""
