"""Cell parsers: prices, availability, opening hours and other values as retailers write them."""
