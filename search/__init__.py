"""The catalogue, its index, and the search pipeline: encode the query, filter, retrieve, rerank, build results."""
