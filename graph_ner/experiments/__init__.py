"""Training a grid of models, and comparing them."""
