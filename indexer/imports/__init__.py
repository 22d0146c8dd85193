"""Feed imports: writes the parsed rows of a feed to the catalogue in one transaction."""
