"""The write path: imports feeds into the catalogue, and builds the search index from it."""
