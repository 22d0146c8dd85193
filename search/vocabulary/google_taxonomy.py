"""The paths of the numeric ids in Google's product taxonomy that name a garment or a department."""

import re

_NUMBER_FORMATTING_REGEX = re.compile(r"[.,]0+$|[.,\s](?=\d{3}$)")
"""The decimals and the thousands separator that a spreadsheet may add to an id."""
_CLOTHING = "Apparel & Accessories > Clothing"
_BABY_CLOTHING = f"{_CLOTHING} > Baby & Toddler Clothing"
_ACCESSORIES = "Apparel & Accessories > Clothing Accessories"

_NAMES_BY_PARENT = {
    "Apparel & Accessories": {187: "Shoes", 6551: "Handbags, Wallets & Cases"},
    "Apparel & Accessories > Handbags, Wallets & Cases": {3032: "Handbags", 2668: "Wallets & Money Clips"},
    _CLOTHING: {
        182: "Baby & Toddler Clothing",
        203: "Outerwear",
        204: "Pants",
        207: "Shorts",
        212: "Shirts & Tops",
        1581: "Skirts",
        2271: "Dresses",
        5344: "Skorts",
        5441: "Wedding & Bridal Party Dresses",
    },
    f"{_CLOTHING} > Activewear": {5378: "Boxing Shorts", 5379: "Martial Arts Shorts"},
    f"{_CLOTHING} > Activewear > Motorcycle Protective Clothing": {
        6006: "Motorcycle Jackets",
        7003: "Motorcycle Pants",
    },
    _BABY_CLOTHING: {
        5408: "Baby & Toddler Bottoms",
        5409: "Baby & Toddler Swimwear",
        5410: "Baby & Toddler Tops",
        5411: "Baby One-Pieces",
        5412: "Baby & Toddler Sleepwear",
        5423: "Baby & Toddler Socks & Tights",
        5424: "Baby & Toddler Dresses",
        5425: "Baby & Toddler Outerwear",
        5549: "Baby & Toddler Diaper Covers",
        5621: "Toddler Underwear",
        5622: "Baby & Toddler Outfits",
    },
    f"{_CLOTHING} > One-Pieces": {5250: "Jumpsuits & Rompers", 5490: "Leotards & Unitards"},
    f"{_CLOTHING} > Outerwear": {1831: "Vests", 5514: "Rain Pants", 5598: "Coats & Jackets"},
    f"{_CLOTHING} > Skirts": {2331: "Mini Skirts", 6228: "Long Skirts", 6229: "Knee-Length Skirts"},
    f"{_CLOTHING} > Traditional & Ceremonial Clothing": {6031: "Dirndls", 7281: "Traditional Leather Pants"},
    f"{_CLOTHING} > Underwear & Socks": {214: "Bras"},
    f"{_CLOTHING} > Wedding & Bridal Party Dresses": {5329: "Wedding Dresses", 5330: "Bridal Party Dresses"},
    _ACCESSORIES: {173: "Hats", 2020: "Headwear", 5422: "Baby & Toddler Clothing Accessories"},
    f"{_ACCESSORIES} > Baby & Toddler Clothing Accessories": {5625: "Baby & Toddler Hats"},
    "Luggage & Bags": {100: "Backpacks", 103: "Duffel Bags"},
}
_PATH_BY_ID = {
    str(category_id): f"{parent} > {name}"
    for parent, names in _NAMES_BY_PARENT.items()
    for category_id, name in names.items()
}


def expand_google_category(text: str) -> str:
    """Return the path for a known id such as `2271`, and any other `text` unchanged."""
    return _PATH_BY_ID.get(_NUMBER_FORMATTING_REGEX.sub("", text), text)
