"""Jobs are submitted through the retailer API, so these tests share the web application's fixtures."""

from tests.webapp.conftest import portal, retailer_website

__all__ = ["portal", "retailer_website"]
