import pytest

from models.features.colour_names import COLOUR_NAMES
from search.vocabulary import find_colours
from search.vocabulary.lexicon import COLOUR_KINDS, load_lexicon

EXPECTED_COLOURS = {
    "Navy Blue": ["navy"],
    "Black/White/black": ["black", "white"],
    "Off-White": ["white"],
    "Maroon": ["burgundy"],
    "Marron": ["brown"],
    "marrón claro": ["brown"],
    "Coffee Brown": ["brown"],
    "Stone": ["beige"],
    "stone blue": ["blue"],
    "baby blue": ["light blue"],
    "Charcoal & Lilac": ["grey", "purple"],
    "Dunkelblau/Creme": ["navy", "beige"],
    "schwarzweiß": ["black", "white"],
    "HELLGRUEN": ["green"],
    "rotes": ["red"],
    "Rot / Black": ["red", "black"],
    "bleu marine": ["navy"],
    "blanches": ["white"],
    "roja": ["red"],
    "Rosa": ["pink"],
    "tummansininen": ["navy"],
    "vaaleanpunaiset": ["pink"],
    "vihrea\u0308": ["green"],
    "Carrot": [],
    "Poppy": [],
    "": [],
}


@pytest.mark.parametrize(("label", "expected"), EXPECTED_COLOURS.items())
def test_label_gives_its_colours_in_order(label, expected):
    assert find_colours(label) == expected


def test_shades_are_omitted_on_request():
    assert find_colours("denim jacket in red", include_shades=False) == ["red"]


def test_language_files_use_exactly_the_colour_names_of_image_analysis():
    senses = (sense for term in load_lexicon().terms.values() for sense in term.senses)
    assert {sense.value for sense in senses if sense.kind in COLOUR_KINDS} == set(COLOUR_NAMES)
    assert [find_colours(name) for name in COLOUR_NAMES] == [[name] for name in COLOUR_NAMES]
