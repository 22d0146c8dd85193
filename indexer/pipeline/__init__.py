"""The indexing pipeline: plan the build, extract garment features in batches, then fit or extend the index."""
