"""Files, caches, the terminal and garbage collection. No torch, no DGL."""
