"""An in-memory, columnar copy of what each store offers, so that filters run before ranking and cost little."""
