"""Layers that compute word, token and node inputs."""
