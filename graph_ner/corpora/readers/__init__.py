"""One reader per file format. `formats.select_reader` dispatches to them."""
