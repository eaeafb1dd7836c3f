"""Topologically ordered message passing over batched trees."""
