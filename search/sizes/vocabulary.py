"""The words of size labels, case-folded and without accents. Those in other languages are model-made translations."""

SIZE_WORDS = (
    *("size", "grosse", "groesse", "taille", "grandeur", "pointure", "talla", "talle", "tamano", "koko", "taglia"),
    *("misura", "tamanho", "maat", "storlek", "størrelse", "rozmiar", "velikost", "velkost", "meret", "marime"),
    *("beden", "suurus", "dydis", "izmers", "размер", "розмір", "μεγεθοσ", "サイス", "尺码"),
)
SIZE_ABBREVIATIONS = ("gr", "sz", "str", "stl", "tg", "mt", "t", "no")

QUALIFIERS = (
    *("regular", "reg", "r", "short", "long", "tall", "petite", "plus", "slim", "wide", "narrow", "fit"),
    *("men", "mens", "men's", "women", "womens", "women's", "ladies", "unisex", "adult", "cm", "in", "inch", "int"),
)
"""Words that may accompany a size without making it another one."""

ONE_SIZE_LABELS = (
    *("os", "osfa", "osfm", "onesize", "onesizefitsall", "onesizefitsmost", "freesize", "unisize", "uni", "universal"),
    *("einheitsgrosse", "einheitsgroesse", "tailleunique", "tu", "unique", "tallaunica", "tagliaunica", "unica"),
    *("tamanhounico", "unico", "yksikoko", "enstorlek"),
)
"""Without spaces or punctuation."""

LETTER_SYNONYMS = {"extra": "x", "small": "s", "medium": "m", "med": "m", "large": "l", "lg": "l"}

MONTH_UNITS = ("months", "month", "mths", "mth", "mos", "mo", "monate", "mon", "mois", "meses", "mesi", "kk", "m")
YEAR_UNITS = (
    *("years", "year", "yrs", "yr", "jahre", "jahr", "jaar", "ans", "an", "anos", "anni", "vuotta", "ar"),
    *("y", "j", "a", "v", "t"),
)
AGE_WORDS = ("age", "ages", "alter", "edad", "ika", "eta", "leeftijd", "alder")

SYSTEM_BY_SPELLING = {
    **{code.lower(): code for code in ("EU", "UK", "US", "DE", "FR", "IT", "ES", "JP", "CN", "BR", "AU", "MEX")},
    **{"eur": "EU", "euro": "EU", "gb": "UK", "usa": "US", "d": "DE", "f": "FR", "ita": "IT", "aus": "AU"},
}
