"""Geography: positions, distances, town names, time zones and opening hours. Nothing here uses the network."""
