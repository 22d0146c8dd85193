"""Retrieval evaluation: recall at k on a site's own catalogue."""
