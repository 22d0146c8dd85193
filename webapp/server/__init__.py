"""The production server: one multi-threaded waitress process, with load shedding and graceful shutdown."""
