"""The columns that state a product's brand, gender, age group and tags. Translations of headers are model-made."""

from collections.abc import Callable, Collection, Mapping
from functools import cache, lru_cache

from indexer.feeds.fields.text import parse_text
from indexer.feeds.limits import MAX_FIELD_LENGTHS

Labels = Mapping[str, str]
"""The values that a file has columns for, by the name of the column of `Product`."""

LABEL_COLUMNS = {
    "brand": (
        *("brands", "brand_name", "marke", "marken", "marque", "marques", "marca", "marcas", "merkki", "tuotemerkki"),
        *("tuotemerkit", "brändi", "brändit", "manufacturer", "hersteller", "fabricant", "fabricante", "valmistaja"),
    ),
    "gender": ("sex", "target_gender", "geschlecht", "sexe", "genre", "sexo", "género", "genero", "sukupuoli"),
    "department": ("dept", "abteilung", "zielgruppe", "rayon", "departamento", "sección", "osasto", "kohderyhmä"),
    "age_group": ("altersgruppe", "tranche d'âge", "groupe d'âge", "grupo de edad", "ikäryhmä"),
    "tags": ("schlagwörter", "schlagworte", "étiquettes", "mots-clés", "etiquetas", "avainsanat", "tunnisteet"),
}
"""Each column with its alternative headers."""
COLUMNS_BY_LABEL = {
    "brand": ("brand",),
    "gender": ("gender", "department"),
    "age_group": ("age_group",),
    "tags": ("tags",),
}
BRAND_PLACEHOLDERS = ("-", "n/a", "none", "no brand", "unbranded", "my store")
GENDER_BY_INITIAL = {"f": "female", "w": "female", "d": "female", "h": "male", "u": "unisex"}


class LabelParser:
    """Parses the `LABEL_COLUMNS` of one file. `collect_values` returns the distinct cells of the named columns."""

    def __init__(self, collect_values: Callable[..., Collection[str]]) -> None:
        self._collect_values = collect_values
        self._parse_values = lru_cache(maxsize=2**12)(self._build_labels)
        self._get_gender_of_m = cache(self._infer_gender_of_m)

    def parse_labels(self, cells: Mapping[str, str]) -> Labels:
        """Return a row's labels. Rows with equal cells share one mapping. No value rejects a row."""
        return self._parse_values(*map(cells.get, LABEL_COLUMNS))

    def _build_labels(self, *values: str | None) -> Labels:
        cells = {column: value for column, value in zip(LABEL_COLUMNS, values, strict=True) if value is not None}
        for column in cells.keys() & COLUMNS_BY_LABEL["gender"]:
            initial = cells[column].casefold()
            cells[column] = self._get_gender_of_m() if initial == "m" else GENDER_BY_INITIAL.get(initial, cells[column])
        if cells.get("brand", "").casefold() in BRAND_PLACEHOLDERS:
            cells["brand"] = ""
        return {
            label: join_label_values(label, [parse_text(cell.replace("\n", ", ")) for cell in label_cells])
            for label, columns in COLUMNS_BY_LABEL.items()
            if (label_cells := [cells[column] for column in columns if column in cells])
        }

    def _infer_gender_of_m(self) -> str:
        """`M` is "male" beside `F`, and "mujer" beside `H`. Alone it is ambiguous, and stays unread."""
        initials = {value.casefold() for value in self._collect_values(*COLUMNS_BY_LABEL["gender"])}
        genders = {GENDER_BY_INITIAL.get(initial) for initial in initials}
        return "male" if "female" in genders else "female" if "male" in genders else "M"


def join_label_values(label: str, values: Collection[str]) -> str:
    """Return the distinct `values` as a comma-separated list, without the items beyond the label's length limit."""
    text = ", ".join(dict.fromkeys(filter(None, values)))
    max_length = MAX_FIELD_LENGTHS[label]
    return text if len(text) <= max_length else text[: max_length + 1].rpartition(",")[0]
