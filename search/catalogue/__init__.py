"""The catalogue: the database, which is the source of truth, and the image files that it references."""
