"""The networks.

Tensor shapes use these axis names: sentences, tokens (of all sentences, concatenated), length (of
the longest sentence), words (distinct in the batch), nodes, edges, spans, labels, classes, tags,
hidden, width.
"""
