"""Two-stage ranking: retrieve the top-k candidates by inner product, then rerank them with every signal."""
