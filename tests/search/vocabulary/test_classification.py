"""Titles and labels as shops write them. The examples are model-made."""

import pytest

from models.taxonomy import CATEGORIES
from search.vocabulary import ProductLabels, classify_product, find_department, find_head_category
from search.vocabulary.departments import AUDIENCE_BY_NAME
from search.vocabulary.lexicon import AUDIENCE_KINDS, NOUN_KINDS, load_lexicon

CATEGORY_AND_DEPARTMENT_BY_TITLE = {
    "Women’s Shirt Dress with Cap Sleeves": ("dress", "women"),
    "Men's Dress Shirt": ("shirt", "men"),
    "Dress shoes for men & women": ("shoes", "unisex"),
    "Boyfriend Jeans - Boot Cut": ("trousers", None),
    "Baby Blue Babydoll Dress": ("dress", None),
    "Baby tee": ("t-shirt", None),
    "Baby organic cotton bodysuit": ("bodysuit", "kids"),
    "Girls' coat": ("coat", "kids"),
    "Boy shirt": ("shirt", "kids"),
    "Boy London eagle hoodie": ("hoodie", None),
    "Kid leather boots": ("shoes", None),
    "Spider-Man T-shirt": ("t-shirt", None),
    "Comme des Garçons blazer": ("blazer", None),
    "T-shirt Pepe Jeans": ("t-shirt", None),
    "T-shirt Acme Jeans": (None, None),
    "Jacke Jeans": (None, None),
    "Boot socks": (None, None),
    "Silk robe": (None, None),
    "Rock T-shirt": ("t-shirt", None),
    "Pull-on short sleeve jersey top": ("top", None),
    "Slip dress": ("dress", None),
    "Cross body bag": ("bag", None),
    "Nina dress": ("dress", None),
    "Damenjacke": ("jacket", "women"),
    "Herrenhemd mit Tasche": ("shirt", "men"),
    "Maedchen Strickjacke": ("cardigan", "kids"),
    "Kinderjeans": ("trousers", "kids"),
    "Rock": ("skirt", None),
    "Damen Faltenröcke": ("skirt", "women"),
    "Damen Shirt": ("t-shirt", "women"),
    "Lederhandschuhe": (None, None),
    "Robe chemise femme": ("dress", "women"),
    "Robe rose": ("dress", None),
    "Rose silk robe": (None, None),
    "Boys Don't Cry T-shirt": ("t-shirt", None),
    "Rintaliivi": ("top", None),
    "Robe en jersey": ("dress", None),
    "Pull bébé": ("sweater", "kids"),
    "Sweat à capuche homme": ("hoodie", "men"),
    "Robe de chambre": (None, None),
    "Vestido camisa niña": ("dress", "kids"),
    "Pantalones cortos de hombre": ("shorts", "men"),
    "Jersey de punto mujer": ("sweater", "women"),
    "Naisten farkkutakki": ("jacket", "women"),
    "Lasten neuletakki": ("cardigan", "kids"),
    "Miesten t-paita": ("t-shirt", "men"),
    "womens_dress01": ("dress", "women"),
    "07bebe4bag2": (None, None),
}


@pytest.mark.parametrize(("title", "expected"), CATEGORY_AND_DEPARTMENT_BY_TITLE.items())
def test_title_gives_category_and_department(title, expected):
    classification = classify_product(title, ProductLabels())
    assert (classification.category, classification.department) == expected
    assert find_department(title) == expected[1]


@pytest.mark.parametrize(
    ("title", "labels", "expected_category", "expected_region"),
    [
        ("Aria", {"category": "Women > Coats & Jackets"}, None, "outerwear"),
        ("Wool coat", {"category": "Women > Coats & Jackets"}, "coat", "outerwear"),
        ("Pleated skirt", {"category": "Women > Dresses & Skirts"}, "skirt", "skirt"),
        ("Summer top", {"category": "Dresses > Sale"}, "dress", "dress"),
        ("Aria", {"category": "Shirt Dresses"}, "dress", "dress"),
        ("Aria", {"category": "Tops"}, None, "top"),
        ("Aria cardigan", {"category": "Tops"}, "cardigan", "outerwear"),
        ("Aria", {"category": "Clothing Tops > T-Shirts > Tops"}, "t-shirt", "top"),
        ("Aria", {"category": "Femme > Robes"}, "dress", "dress"),
        ("Aria", {"category": "Sleepwear > Robes"}, None, None),
        ("Aria", {"category": "Naiset > Hameet"}, "skirt", "skirt"),
        ("Aria", {"tags": "sale, dresses, wear with jeans"}, "dress", "dress"),
        ("Aria skirt", {"tags": "dresses"}, "skirt", "skirt"),
        ("Oxford shoes", {"category": "Men > Shoes > Dress"}, "shoes", "shoes"),
        ("Aria", {"category": "Dresses > Top Sellers"}, "dress", "dress"),
        ("Leather bag", {"category": "Shoes & Accessories"}, "bag", "bag"),
        ("Linen trousers", {"category": "Tops & Bottoms"}, "trousers", "trousers"),
        ("Aria", {"category": "Hats > Accessories"}, "hat", "hat"),
        ("Acme Jeans Soho", {"brand": "Acme Jeans"}, None, None),
    ],
)
def test_category_path_outranks_title_and_tags(title, labels, expected_category, expected_region):
    _, category, region, _ = classify_product(title, ProductLabels(**labels))
    assert (category, region and region.label) == (expected_category, expected_region)


@pytest.mark.parametrize(
    ("title", "labels", "expected"),
    [
        ("Men's style shirt", {"gender": "female", "category": "Men"}, "women"),
        ("Shirt", {"gender": "male", "age_group": "toddler"}, "kids"),
        ("Shirt", {"gender": "female", "category": "Kids > Shirts"}, "kids"),
        ("Girls' shirt", {"gender": "female", "age_group": "adult"}, "women"),
        ("Girls' shirt", {"category": "Damen"}, "women"),
        ("Men's shirt", {"category": "Women"}, "women"),
        ("Shirt", {"gender": "Men & Women"}, "unisex"),
        ("Shirt", {"gender": "female", "age_group": "adults; teens"}, "women"),
        ("Shirt", {"gender": "other", "age_group": "adult"}, None),
        ("Shirt", {"tags": "gender:women, gifts for men"}, "women"),
        ("Shirt", {"tags": "men, women"}, "unisex"),
        ("Shirt", {"gender": "female", "age_group": "1-2-years"}, "kids"),
        ("Shirt", {"gender": "female", "age_group": "16-25 years"}, "women"),
        ("Shirt", {"gender": "female", "tags": "mum and baby"}, "women"),
        ("Forever Kids T-shirt", {"brand": "Acme", "gender": "female"}, "women"),
        ("Cool Kids Never Sleep hoodie", {"brand": "Acme"}, None),
        ("Baker boy hat", {}, None),
        ("Acme Kids T-shirt", {"brand": "Acme", "gender": "female"}, "kids"),
        ("Acme Boys Blue T-shirt", {}, "kids"),
        ("Acme Kids Girls top", {}, "kids"),
        ("Little Girls dress", {"gender": "female"}, "kids"),
        ("Air Max Kids", {}, "kids"),
        ("Boys Own shirt", {"brand": "Boys Own"}, None),
        ("Acme Kids shirt", {"brand": "Acme Kids"}, "kids"),
    ],
)
def test_gender_and_age_group_outrank_category_path_and_title(title, labels, expected):
    assert classify_product(title, ProductLabels(**labels)).department == expected


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Red Tape Men Brown Shoes", "brown"),
        ("Dress in navy blue", "navy"),
        ("Dress with black belt", None),
        ("Black and white dress", None),
        ("Rosa dress", None),
        ("Pink Floyd T-shirt", None),
        ("Rotes Kleid", "red"),
        ("Denim jacket", None),
    ],
)
def test_title_gives_colour_only_if_unambiguous(title, expected):
    assert classify_product(title, ProductLabels()).title_colour == expected


def test_language_files_use_known_keys_and_each_category_names_itself():
    senses = [sense for term in load_lexicon().terms.values() for sense in term.senses]
    assert {sense.value for sense in senses if sense.kind in NOUN_KINDS} == {"", *CATEGORIES}
    assert {sense.value for sense in senses if sense.kind in AUDIENCE_KINDS} == AUDIENCE_BY_NAME.keys()
    assert list(map(find_head_category, CATEGORIES)) == list(CATEGORIES)
