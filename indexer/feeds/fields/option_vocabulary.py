"""The words of variant options' names, case-folded and without accents. Translations are model-made."""

import re

COLOUR_NAME_REGEX = re.compile(
    r"colou?r|farb|couleur|kleur|vari\b|farg|farve|kolor|barva|culoare|shade|teinte|nuance|цвет|колір|χρωμα|色|カラー"
    r"|\b(?:cor|renk|szin|tono|savy|spalva|krasa|varv)\b"
)

WAIST_WORDS = ("waist", "bundweite", "tour de taille", "cintura", "vyotaro", "girovita", "midja")
LENGTH_WORDS = (
    "length",
    "inseam",
    "inside leg",
    "lange",
    "longueur",
    "largo",
    "pituus",
    "lunghezza",
    "lengte",
    "langd",
)

CUP_WORDS = ("cup", "bonnet", "copa", "kuppi", "kuppikoko", "korbchen", "korbchengrosse")
PACK_WORDS = ("pack", "package", "packungsgrosse", "pakkauskoko")

OTHER_OPTION_WORDS = frozenset(
    """
    title style fit cut pattern print design material fabric composition brand gender sleeve neckline season
    stil passform schnitt muster stoff marke titre coupe motif matiere tissu marque estilo corte tejido marca
    malli kuosi materiaali merkki
    """.split()  # noqa: SIM905
)
"""Options that are neither a size nor a colour, unless their values say so. Nobody is asked about them."""
