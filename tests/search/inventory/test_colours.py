import pytest

from search.inventory.colours import matches_colour


@pytest.mark.parametrize(
    ("requested", "label", "detected", "expected"),
    [
        ("red", "Dark Red/White", "burgundy", True),
        ("red", "Blue", "red", False),
        ("red", "Poppy", "red", True),
        ("poppy", "Poppy", "red", True),
        ("gray", "", "grey", True),
        ("red", "Tailored black", "black", False),
        ("???", "Red", "red", False),
        ("poppy", "Red", "red", False),
        ("black", "Musta", "grey", True),
        ("grey", "Schwarz", "grey", False),
        ("MUSTA", "Schwarz/Weiß", "grey", True),
        ("noir", "", "black", True),
        ("grey", "Charcoal", "black", True),
        ("blue", "Hellblau", "white", True),
        ("blue", "Tummansininen", "black", True),
        ("blue", "Navy", "blue", False),
        ("light blue", "Blau", "light blue", False),
        ("bleu clair", "Sky Blue", "white", True),
        ("dark blue", "Navy", "black", True),
        ("heather gray", "Grey Heather", "grey", True),
        ("heather gray", "Grey", "grey", False),
    ],
)
def test_colour_matches_feed_label_or_falls_back_to_detected_colour(requested, label, detected, expected):
    assert matches_colour(requested, label, detected) == expected
