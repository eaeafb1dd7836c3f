"""Raw text: markup, line breaks, sentences and tokens. No torch, no DGL."""
