"""The storefront: the pages that shoppers see, and the images and branding that pages load."""

from webapp.storefront import assets, pages

BLUEPRINTS = (pages.blueprint, assets.blueprint)
