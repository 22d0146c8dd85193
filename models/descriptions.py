"""A garment's description in English."""

from models.taxonomy import Attributes, Category, HemLength, HemType, Pattern, SleeveLength

ATTRIBUTE_ADJECTIVES: dict[str | None, str] = {
    Pattern.STRIPE: "striped",
    Pattern.PLAID: "checked",
    Pattern.SPOT: "spotted",
    Pattern.FLORAL: "floral",
    Pattern.GRAPHICS: "printed",
    HemType.STRAIGHT: "straight",
    HemType.A_LINE: "A-line",
    HemType.HIGH_LOW: "high-low",
    HemType.ASYMMETRICAL: "asymmetrical",
    HemLength.MICRO: "micro",
    HemLength.MINI: "mini",
    HemLength.ABOVE_KNEE: "above-the-knee",
    HemLength.KNEE: "knee-length",
    HemLength.BELOW_KNEE: "below-the-knee",
    HemLength.MIDCALF: "mid-calf",
    HemLength.BELOW_MIDCALF: "midi",
    HemLength.LOWER_CALF: "lower-calf",
    HemLength.EVENING: "ankle-length",
    HemLength.FLOOR: "floor-length",
    SleeveLength.SLEEVELESS: "sleeveless",
}
SLEEVE_PHRASES: dict[str | None, str] = {
    SleeveLength.CAP: "with cap sleeves",
    SleeveLength.SHORT: "with short sleeves",
    SleeveLength.ELBOW: "with elbow-length sleeves",
    SleeveLength.BRACELET: "with three-quarter sleeves",
    SleeveLength.LONG: "with long sleeves",
}
LONG_SLEEVED_CATEGORIES = frozenset(
    {Category.SWEATER, Category.HOODIE, Category.CARDIGAN, Category.BLAZER, Category.JACKET, Category.COAT}
)
"""Categories that imply long sleeves, so that their descriptions omit them."""


def describe_garment(colour_name: str, attributes: Attributes) -> str:
    """Return a noun phrase such as "navy A-line knee-length dress with cap sleeves"."""
    modifiers = (attributes.pattern, attributes.sleeve_length, attributes.hem_type, attributes.hem_length)
    adjectives = [ATTRIBUTE_ADJECTIVES.get(modifier) for modifier in modifiers]
    is_sleeve_length_implied = (
        attributes.sleeve_length == SleeveLength.LONG and attributes.category in LONG_SLEEVED_CATEGORIES
    )
    sleeve_phrase = None if is_sleeve_length_implied else SLEEVE_PHRASES.get(attributes.sleeve_length)
    return " ".join(filter(None, [colour_name, *adjectives, attributes.category or "item", sleeve_phrase]))
