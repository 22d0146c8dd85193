"""A search's inputs: validated parameters, extracted features, parsed text, and their encoding for an index."""
