import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.taxonomy import Region
from search.sizes import SizeKind, get_size_sort_key, list_size_choices, parse_size, split_size_list

MATCHING_LABELS = {
    "38": [
        *("38/40", "36/38", "EU 38", "Gr. 38", "M (38)", "36, 38, 40", "36,38,40", "38 EU", "38 (EU)", "EUR38", "38.0"),
        *("T38", "Taille 38", "Größe: 38", "koko 38", "36-40", "EU 38 / UK 10", "M/38", "38R", "38 Long", "36 38 40"),
    ],
    "EU 38": ["38", "38 EU", "UK 10 (EU 38)", "38 (UK 10)", "EU 36/38"],
    "UK 10": ["10", "UK10", "EU 38 / UK 10", "38 (UK 10)", "10 UK", "10-12"],
    "M": ["m", "Medium", "S/M", "M-L", "S - L", "M (38)", "S, M, L", "Size M", "M Tall", "Small/Medium", "Men's M"],
    "XL": ["x-large", "Extra Large", "X Large", "extra_large", "L/XL"],
    "4XL": ["XXXXL", "4X-Large", "3XL/4XL"],
    "XXS": ["2XS", "XX-Small", "extra extra small"],
    "32/34": ["W32 L34", "32/34", "32W 34L", "32x34", "W32/L34", "32W x 34L", '32" x 34"', "W32, L34", "W32", "32 L34"],
    "W32 L34": ["32/34", "32 / 34", "Waist 32 Length 34", "w32l34"],
    "W34 L36": ["34/36"],
    "32": ["W32 L34", "32/30", "W32", "32 Regular"],
    "9.5": ["9½", "9 ½", "9 1/2", "9,5", "US 9.5", "9.5 M US", "9.5W"],
    "38 2/3": ["38⅔", "EU 38 2/3"],
    "one size": ["O/S", "OS", "one_size", "One Size Fits All", "Taille unique", "Einheitsgröße", "Talla única"],
    "8": ["08", "8.0", "UK 8", "8 Petite"],
    "98": ["98/104", "92-98", "98 cm", "Gr. 98", "98 (2-3 years)"],
    "4Y": ["4 years", "3-4Y", "4 ans", "4 Jahre", "4 años", "4 v", "4T", "Age 4", "3/4 yrs"],
    "6-9M": ["6-9 months", "6/9 mois", "6-9 kk", "6M", "6-12M"],
    "75B": ["75 b"],
    "3 - 4": ["3-4"],
}
OTHER_LABELS = {
    "38": ["36", "38.5", "138", "380", "40/42", "M", "3-8", "UK 10", "32/38", "38D", "", None],
    "EU 38": ["IT 38", "FR 38", "UK 10", "W38 L32"],
    "UK 8": ["US 8", "UK 10 / US 8"],
    "M": ["L", "XS/S", "38", "6M", "one size", "Youth M", "Men's 9", "9 M US", "Maxi", "50 cm"],
    "L": ["XL", "2XL", "W32 L34", "32W 34L", "40L", "Long"],
    "S": ["XS", "O/S", "Men's M", "US 8"],
    "XXL": ["XL", "3XL", "2X"],
    "32/34": ["W34 L32", "W32 L32", "34", "34/36", "30/32"],
    "34/36": ["W36 L30", "W34 L30"],
    "34": ["W32 L34", "32/34", "3-4"],
    "9.5": ["9", "95", "5", "9, 5"],
    "0": ["00"],
    "4": ["4Y", "4XL", "4M", "4,5"],
    "6-9M": ["3-6M", "9-12M", "6-9Y"],
}


def list_pairs(labels_by_requested):
    return [(requested, label) for requested, labels in labels_by_requested.items() for label in labels]


@pytest.mark.parametrize(("requested", "label"), list_pairs(MATCHING_LABELS))
def test_label_matches_each_size_that_it_covers(requested, label):
    assert parse_size(label).matches(parse_size(requested))


@pytest.mark.parametrize(("requested", "label"), list_pairs(OTHER_LABELS))
def test_label_matches_no_other_size_or_system(requested, label):
    assert not parse_size(label).matches(parse_size(requested))


@pytest.mark.parametrize("label", ["9 M", "9M", "9 D", "9EE", "9 2E", "US 9 B"])
def test_shoe_width_does_not_hide_the_size(label):
    assert parse_size(label, region=Region.SHOES).matches(parse_size("9"))


def test_feed_system_applies_only_where_the_label_states_none():
    requested = parse_size("UK 8")
    assert not parse_size("8", "US").matches(requested)
    assert parse_size("UK 8", "US").matches(requested)


@pytest.mark.parametrize(("region", "expected"), [(Region.DRESS, True), (Region.SHOES, True), (Region.TROUSERS, False)])
def test_number_pair_is_two_sizes_except_on_trousers(region, expected):
    size = parse_size("32/34", region=region)
    assert size.matches(parse_size("34")) == expected
    assert size.matches(parse_size("32/34"))


@pytest.mark.parametrize(
    ("label", "kind", "regions"),
    [
        ("M", SizeKind.CLOTHING, {Region.DRESS, Region.TROUSERS}),
        ("W32 L34", SizeKind.WAIST_LENGTH, {Region.TROUSERS}),
        ("34B", SizeKind.CLOTHING, {Region.DRESS, Region.TROUSERS}),
        ("9.5", SizeKind.SHOE, {Region.SHOES}),
        ("98/104", SizeKind.CHILD, {Region.DRESS, Region.TROUSERS}),
        ("38", SizeKind.SHOE, {Region.DRESS, Region.TROUSERS, Region.SHOES}),
    ],
)
def test_size_applies_to_its_own_kind_of_garment(label, kind, regions):
    size = parse_size(label)
    assert kind in size.kinds
    assert set(filter(size.applies_to, (Region.DRESS, Region.TROUSERS, Region.SHOES, Region.BAG))) == regions


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("3,4,5,6", ["3", "4", "5", "6"]),
        ("4,5,6", ["4", "5", "6"]),
        ("3,4,5", ["3", "4", "5"]),
        ("4,5", ["4,5"]),
        ("4, 4,5, 5", ["4", "4,5", "5"]),
        ("38,38,5,39", ["38", "38,5", "39"]),
        ("38; 38,5", ["38", "38,5"]),
        ("s m l", ["S", "M", "L"]),
        ("S | M | Medium,", ["S", "M"]),
        ("M, M Tall", ["M", "M Tall"]),
        ("One size", ["One size"]),
        ("M (38, 40), L", ["M (38, 40)", "L"]),
        ("W32 L34, W34 L34", ["W32 L34", "W34 L34"]),
        ("38 2/3", ["38 2/3"]),
    ],
)
def test_list_is_split_into_distinct_labels(text, expected):
    assert split_size_list(text) == expected


def test_filter_lists_each_size_once_in_order():
    labels = ["O/S", "XXXXL", "4XL", "2XL", "EU 38", "38/40", "M (38)", "S/M", "08", "UK 10", "US 10", "9½", "32/34"]
    labels += ["W32 L34", "98-104", "3-4 years", "75B", "75 b", "XS", "00", "36/38"]
    assert list_size_choices(map(parse_size, labels)) == [
        *("XS", "S", "M", "XXL", "4XL", "00", "8", "9.5", "UK 10", "US 10", "36", "38", "40", "98", "104", "W32 L34"),
        *("3-4Y", "One size", "75B"),
    ]


def test_labels_sort_from_small_to_large():
    labels = ["XXS", "Small", "S/M", "M", "XL", "2XL", "XXXL", "8", "10", "EU 38", "W30 L34", "W32 L30", "W32 L32"]
    assert sorted(set(labels), key=get_size_sort_key) == labels


SIZE_FRAGMENTS = [*"0123456789smlxw/-,. ()½", "eu", "uk", "years", "38", "32", "34", "gr", "é"]


@given(st.lists(st.sampled_from(SIZE_FRAGMENTS), max_size=8).map("".join) | st.text(max_size=20))
def test_any_label_matches_itself_and_each_of_its_filter_choices(label):
    size = parse_size(label)
    assert size.matches(size) == bool(size.covered)
    for choice in list_size_choices([size]):
        assert size.matches(parse_size(choice))
