"""Feed formats: the column schema and the row parser of each source system."""
