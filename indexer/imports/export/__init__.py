"""A retailer's export as an input: `records` defines its rows, and `restore` is the entry point."""
