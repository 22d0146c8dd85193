"""The portal: the server-rendered pages of retailers and the operator."""

from webapp.portal import account, imports, login, operator, products, retailer, stores

BLUEPRINTS = (
    login.blueprint,
    account.blueprint,
    operator.blueprint,
    retailer.blueprint,
    stores.blueprint,
    products.blueprint,
    imports.blueprint,
)
