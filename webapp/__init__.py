"""The web application and the `nearwear` command: JSON API, storefront, retailer portal and server."""
