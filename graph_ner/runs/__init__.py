"""Run storage: files, paths, locking and loading."""
