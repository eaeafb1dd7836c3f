"""Visualisation of predictions: terminal, figures, graphs and reports. Imports no torch or DGL."""
