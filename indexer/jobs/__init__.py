"""Background jobs of a running server: queued imports, scheduled feeds, index builds and garbage collection."""
