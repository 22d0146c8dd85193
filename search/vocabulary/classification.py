"""Derives a product's department, category and region from all that its feed states."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from models.taxonomy import CATEGORIES, DEPARTMENT_BY_CODE, Category, Department, Region
from search.vocabulary.categories import Noun, find_head_noun, list_head_nouns
from search.vocabulary.colours import find_title_colour
from search.vocabulary.departments import (
    Audience,
    find_age_group_audience,
    find_label_audience,
    find_title_audience,
    merge_audiences,
    remove_slogan_words,
    resolve_department,
)
from search.vocabulary.lexicon import Kind, Term, Words, split_words
from search.vocabulary.matching import Languages, choose_senses, detect_languages, find_senses, match_terms

Nouns = tuple[Noun, ...]

UPPER_BODY_REGIONS = {Region.TOP, Region.OUTERWEAR}
"""Shops file cardigans and jackets under "Tops", and hoodies under "Outerwear"."""


class ProductLabels(NamedTuple):
    """A product's text in its feed, under the names of the columns of `Product`. None means not stated."""

    category: str | None = None
    """A path like `Women > Dresses`."""
    brand: str | None = None
    gender: str | None = None
    """A gender or a department, in any language."""
    age_group: str | None = None
    tags: str | None = None
    """Separated by commas."""

    @classmethod
    def from_attributes(cls, product: object) -> "ProductLabels":
        """Read the labels from a record or a row that has them as attributes."""
        return cls._make([getattr(product, name) for name in cls._fields])


class Classification(NamedTuple):
    """None leaves a value to image analysis."""

    department: Department | None
    category: Category | None
    region: Region | None
    title_colour: str | None

    def to_columns(self) -> dict[str, int | str | None]:
        """Return the values that `Product` stores, by column name."""
        return {
            "department": DEPARTMENT_BY_CODE.index(self.department),
            "garment_category": CATEGORIES.index(self.category) + 1 if self.category else 0,
            "region": int(self.region or 0),
            "title_colour": self.title_colour,
        }


class _TitleReading(NamedTuple):
    languages: Languages
    audience: Audience
    noun: Noun | None
    colour: str | None


def classify_product(title: str, labels: ProductLabels, *, is_manual: bool = False) -> Classification:
    """The gender and the age group outrank the category path, which outranks the title, and then the tags.

    If `is_manual`, the title's garment outranks the category, which may have been inferred from a photo of an outfit.
    """
    title_terms = match_terms(_remove_brand(split_words(title), labels.brand or ""))
    title_reading = _read_title(title_terms, _detect_label_languages(labels.category or ""), bool(labels.brand))
    return _combine_readings(title_reading, labels, is_manual)


@lru_cache(maxsize=2**15)
def _read_title(terms: tuple[Term, ...], path_languages: Languages, has_brand: bool) -> _TitleReading:
    languages = detect_languages(terms) | path_languages
    senses = choose_senses(terms, languages)
    # Unless the brand is known and removed, the words before "Kids" are more often a brand than a slogan.
    audience = find_title_audience(remove_slogan_words(senses) if has_brand else senses)
    return _TitleReading(languages, audience, find_head_noun(senses), find_title_colour(senses))


@lru_cache(maxsize=2**14)
def _combine_readings(title: _TitleReading, labels: ProductLabels, is_manual: bool) -> Classification:
    tags = [_read_tag(tag, title.languages) for tag in labels.tags.split(",")] if labels.tags else []
    department = resolve_department(
        [
            _read_age_group_audience(labels.age_group),
            *map(_read_label_audience, (labels.gender, labels.category)),
            title.audience,
            merge_audiences([audience for audience, _ in tags]),
            _read_brand_audience(labels.brand or ""),
        ]
    )
    # A path such as "Women > Shoes" may be in the department's column.
    title_region = title.noun.region if title.noun else None
    path_nouns = _read_path_nouns(labels.category, title.languages, title_region)
    path_nouns = path_nouns or _read_path_nouns(labels.gender, title.languages, title_region)
    if is_manual and title.noun and title.noun.category:
        path_nouns = ()
    other_nouns = (title.noun,) if title.noun else tuple(noun for _, nouns in tags for noun in nouns)
    category, region = _resolve_garment(path_nouns, other_nouns)
    return Classification(department, category, region, title.colour)


@lru_cache(maxsize=2**12)
def _resolve_garment(path_nouns: Nouns, other_nouns: Nouns) -> tuple[Category | None, Region | None]:
    """The path decides as far as it is unambiguous. `other_nouns` choose among what it leaves open."""
    path_category, path_region = _find_common_garment(path_nouns)
    if path_category:
        return path_category, path_region
    category, region = _find_common_garment(other_nouns)
    if not path_region or region == path_region or (category and {region, path_region} == UPPER_BODY_REGIONS):
        return category, region
    return None, path_region


def _find_common_garment(nouns: Sequence[Noun]) -> tuple[Category | None, Region | None]:
    """Return the category and the region on which all of `nouns` agree."""
    categories = {None if noun.is_broad else noun.category for noun in nouns}
    regions = {noun.region for noun in nouns}
    return categories.pop() if len(categories) == 1 else None, regions.pop() if len(regions) == 1 else None


def _remove_brand(words: Words, brand: str) -> Words:
    """Replace the first occurrence of `brand` with a comma, since a name like "Acme Jeans" describes nothing."""
    brand_words = _split_brand(brand)
    if brand_words and brand_words[0] in words:
        for start in range(len(words)):
            if words[start : start + len(brand_words)] == brand_words:
                return *words[:start], ",", *words[start + len(brand_words) :]
    return words


@lru_cache(maxsize=2**12)
def _split_brand(brand: str) -> Words:
    return split_words(brand)


@lru_cache(maxsize=2**12)
def _read_brand_audience(brand: str) -> Audience:
    """Return the audience of a product line such as "Acme Kids"."""
    senses = find_senses(brand)
    return find_label_audience(senses[-1:]) if len(senses) > 1 and senses[-1].kind is Kind.AUDIENCE else Audience()


@lru_cache(maxsize=2**12)
def _detect_label_languages(label: str) -> Languages:
    return detect_languages(match_terms(split_words(label)))


@lru_cache(maxsize=2**12)
def _read_label_audience(label: str | None) -> Audience:
    return find_label_audience(find_senses(label or ""))


@lru_cache(maxsize=2**12)
def _read_age_group_audience(age_group: str | None) -> Audience:
    return find_age_group_audience(age_group or "")


@lru_cache(maxsize=2**12)
def _read_path_nouns(path: str | None, languages: Languages, title_region: Region | None) -> Nouns:
    """Return the nouns of the deepest level that has any, unless they only generalize another: `T-Shirts > Tops`.

    A level in `title_region` outranks a deeper one in another region, which is then a style: `Shoes > Dress`.
    """
    levels = (choose_senses(match_terms(split_words(level)), languages) for level in reversed((path or "").split(">")))
    deepest_nouns, *other_levels = list(filter(None, map(list_head_nouns, levels))) or [[]]
    if title_region and _find_common_garment(deepest_nouns)[1] not in (None, title_region):
        for nouns in other_levels:
            if _find_common_garment(nouns)[1] == title_region:
                return tuple(nouns)
    if all(noun.is_broad for noun in deepest_nouns):
        for nouns in other_levels:
            category, region = _find_common_garment(nouns)
            if category and region == deepest_nouns[0].region:
                return tuple(nouns)
    return tuple(deepest_nouns)


@lru_cache(maxsize=2**14)
def _read_tag(tag: str, languages: Languages) -> tuple[Audience, Sequence[Noun]]:
    """A tag with a preposition, such as "gifts for men" or "wear with jeans", isn't about the product itself."""
    terms = match_terms(split_words(tag))
    senses = choose_senses(terms, languages | detect_languages(terms))
    if any(sense.kind is Kind.PREPOSITION for sense in senses[1:]):
        return Audience(), ()
    return find_title_audience(senses), list_head_nouns(senses)
