import pytest

from indexer.feeds.fields.variant_options import OptionParser
from indexer.feeds.questions import Question


def parse_first_variant(values_by_name, option_roles=None):
    """Return the colour and size of the variant that has each option's first value, and the questions."""
    all_options = [(name, value) for name, values in values_by_name.items() for value in values]
    parser = OptionParser(all_options, option_roles or {})
    return parser.parse_options((name, values[0]) for name, values in values_by_name.items()), parser.questions


@pytest.mark.parametrize(
    "name",
    ["Grandeur", "Age", "Beden", "Talle", "Velikost", "Misura", "Tamaño", "GRÖSSE", "Kengänkoko", "Размер", "Gr."],
)
def test_size_is_told_by_its_name(name):
    assert parse_first_variant({name: ["4", "6"]}) == (("", "4"), [])


@pytest.mark.parametrize("name", ["Shade", "Färg", "Väri", "Renk", "Colore", "Coloris", "Цвет", "Cor"])
def test_colour_is_told_by_its_name(name):
    assert parse_first_variant({name: ["Poppy", "Dusk"]}) == (("Poppy", None), [])


@pytest.mark.parametrize(
    ("values_by_name", "expected"),
    [
        ({"Waist": ["32", "34"], "Length": ["34", "30"]}, ("", "W32 L34")),
        ({"Inseam": ['34"'], "Waist size": ["W32"]}, ("", "W32 L34")),
        ({"Size": ["32"], "Länge": ["34"]}, ("", "W32 L34")),
        ({"Waist": ["32"], "Length": ["Regular"]}, ("", "32")),
        ({"Size": ["M"], "Length": ["34"]}, ("", "M")),
        ({"Pack Size": ["3"], "Shoe size": ["42"]}, ("", "42")),
        ({"Cup Size": ["B"], "Band Size": ["34"]}, ("", "34B")),
        ({"Farbe/Größe": ["Rot / M"]}, ("Rot", "M")),
        ({"Size / Taille": ["S/M"]}, ("", "S/M")),
        ({"Size type": ["Maternity"], "Size": ["M"]}, ("", "M")),
        ({"Choose": ["S", "M", "L"], "Look": ["Navy", "Dark red", "Dusk"]}, ("Navy", "S")),
        ({"Choose": ["38", "40", "42"]}, ("", "38")),
        ({"Choose": ["98/104", "110/116"]}, ("", "98/104")),
        ({"Metal": ["Black"], "Colour": ["Poppy"]}, ("Poppy", None)),
        ({"Title": ["Default Title"]}, ("", None)),
        ({"Length": ["Midi", "Maxi"], "Material": ["Linen"]}, ("", None)),
        ({"Colour": ["Red"], "Size": ["M"], "Logo": ["Yes"]}, ("Red", "M")),
    ],
)
def test_roles_follow_names_and_then_values_without_a_question(values_by_name, expected):
    assert parse_first_variant(values_by_name) == (expected, [])


@pytest.mark.parametrize(
    ("name", "values"),
    [("Level", ["1", "2", "3"]), ("Denier", ["40", "60"]), ("Age group", ["Adult"]), ("Variant", ["A"])],
)
def test_unknown_option_is_asked_about_until_answered(name, values):
    assert parse_first_variant({name: values}) == (("", None), [Question("option", name, tuple(values))])
    assert parse_first_variant({name: values}, {name.upper(): "size"}) == (("", values[0]), [])
    assert parse_first_variant({name: values}, {name: ""}) == (("", None), [])
