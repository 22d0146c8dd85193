"""Model-labelled masks and patterns, for images whose dataset has no such annotation."""
