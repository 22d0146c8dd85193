"""The demo site: fictional retailers in Helsinki, stocked with synthetic images or real photos."""
