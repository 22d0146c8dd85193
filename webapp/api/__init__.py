"""The JSON API, one module per resource. Retailers and the operator can do here all that the portal can."""

from webapp.api import (
    accounts,
    api_keys,
    feeds,
    health,
    imports,
    inventory,
    operator,
    product_detail,
    products,
    retailer,
    search,
    store_events,
    stores,
    towns,
)

BLUEPRINTS = (
    search.blueprint,
    product_detail.blueprint,
    towns.blueprint,
    health.blueprint,
    store_events.blueprint,
    accounts.public_blueprint,
    accounts.blueprint,
    api_keys.blueprint,
    retailer.blueprint,
    stores.blueprint,
    products.blueprint,
    inventory.blueprint,
    imports.blueprint,
    feeds.blueprint,
    operator.blueprint,
)
"""In the order of the documentation's sections."""
