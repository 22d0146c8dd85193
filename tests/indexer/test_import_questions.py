"""The outcome of unanswered questions, and the command line's answers."""

import pytest
from click.testing import CliRunner
from sqlalchemy import select

from indexer.cli import main
from search.catalogue.tables import Offer, Variant

HELSINKI = "1,Quay,60.17,24.94"
TALLINN = "2,Port,59.43,24.75"
STOCKHOLM = "3,Bridge,59.33,18.07"
LOS_ANGELES = "4,Pier,34.05,-118.24"
SHOPIFY_FEED = (
    "Handle,Title,Option1 Name,Option1 Value,Variant Price,Variant Inventory Tracker,Variant Inventory Qty,Image Src\n"
    "tee,Tee,Wariant,Alpha,20 EUR,shopify,7,\ntee,,,Beta,20 EUR,shopify,7,\n"
)


def import_stores(harness, *rows):
    if rows:
        harness.import_feed("stores", "\n".join(["store_code,name,latitude,longitude", *rows, ""]))


def build_price_feed(*prices):
    return "id,title,price\n" + "".join(f"{index},Tee,{price}\n" for index, price in enumerate(prices))


def load_column(harness, column):
    with harness.site.database.read_transaction() as session:
        return session.scalars(select(column).order_by(*column.class_.__table__.primary_key)).all()


def run_import(harness, content, *arguments):
    path = harness.write_file("products.csv", content)
    arguments = ["import", "products", str(path), "--retailer", "Acme", *arguments]
    return CliRunner().invoke(main, arguments, env=harness.environment)


@pytest.mark.parametrize(
    ("stores", "price", "expected_currencies", "expected_note"),
    [
        ([HELSINKI, TALLINN], "20", ["EUR"], "taken to be in EUR"),
        ([STOCKHOLM], "199 kr", ["SEK"], "taken to be in SEK"),
        ([LOS_ANGELES], "$20", ["USD"], "taken to be in USD"),
        ([HELSINKI, STOCKHOLM], "20", [None], "have no currency"),
        ([], "20", [None], "have no currency"),
        ([HELSINKI], "$20", [], "isn't in EUR"),
    ],
)
def test_currency_is_inferred_from_stores(harness, stores, price, expected_currencies, expected_note):
    import_stores(harness, *stores)
    summary = harness.import_feed("products", build_price_feed(price))
    assert load_column(harness, Variant.currency) == expected_currencies
    assert any(expected_note in issue.reason for issue in summary.notes + summary.rejected)
    assert [(question.topic, question.samples) for question in summary.questions] == [("currency", (price,))]


def test_prices_without_currency_keep_that_of_stored_products(harness):
    import_stores(harness, HELSINKI)
    harness.import_feed("products", build_price_feed("199 SEK"))
    harness.import_feed("products", build_price_feed("249", "99"))
    assert load_column(harness, Variant.currency) == ["SEK", "SEK"]
    assert harness.import_feed("stock", "id,store_code,quantity,price\n0,1,4,229\n").questions == []


def test_sale_dates_are_in_time_zone_of_stores(harness):
    import_stores(harness, LOS_ANGELES)
    feed = "id,title,price,sale_price,sale_price_effective_date\nA,Tee,20 USD,9 USD,2099-01-01T00:00/2099-01-02T20:00\n"
    harness.import_feed("products", feed)
    assert str(load_column(harness, Variant.sale_ends)[0]) == "2099-01-03 04:00:00"


def test_currency_of_sign_is_remembered_and_leaves_default(harness):
    feed = build_price_feed("20", "199 kr", "$30")
    result = run_import(harness, feed, "--currency", "eur")
    assert result.exit_code == 1
    assert "--currency kr=CODE" in result.output
    assert "--currency '$=CODE'" in result.output
    assert run_import(harness, feed, "--currency", "kr=SEK", "--currency", "$=CAD").exit_code == 0
    result = run_import(harness, feed)
    assert "3 unchanged" in result.output
    assert "--currency" not in result.output
    assert load_column(harness, Variant.currency) == ["EUR", "SEK", "CAD"]


def test_option_role_and_shelf_store_are_asked_until_answered(harness):
    import_stores(harness, HELSINKI)
    answers = ["--option", "Wariant=size", "--shelf-store", "1"]
    run_import(harness, SHOPIFY_FEED, *answers, "--dry-run")
    result = run_import(harness, SHOPIFY_FEED)
    assert result.exit_code == 0
    assert all(
        text in result.output for text in ("Wariant (Alpha, Beta)", "--option Wariant=size", "--shelf-store CODE")
    )
    assert load_column(harness, Offer.quantity) == []

    run_import(harness, SHOPIFY_FEED, *answers)
    assert "Answer with" not in run_import(harness, SHOPIFY_FEED.replace(",7,", ",5,")).output
    assert (load_column(harness, Variant.size), load_column(harness, Offer.quantity)) == (["Alpha", "Beta"], [5, 5])


def test_assumed_encoding_is_named_and_can_be_chosen(harness):
    feed = "id,title\nA,Żółta koszula\n".encode("cp1250")
    output = run_import(harness, feed).output
    assert "Windows-1252" in output
    assert "--encoding" in output
    assert "Windows-1252" not in run_import(harness, feed, "--encoding", "windows-1250").output
    assert load_column(harness, Variant.title) == ["Żółta koszula"]


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["--column", "titel=Name"], "'titel' isn't the name of a products column. Did you mean title?"),
        (["--column", "foo=x"], "The names are: id, "),
        (["--currency", "euros"], "three-letter code"),
        (["--option", "Wariant=shape"], "size, colour or nothing"),
        (["--shelf-store", "9"], "No open store has the code '9'"),
        (["--encoding", "polish"], "'polish' is unknown"),
    ],
)
def test_invalid_answer_is_rejected(harness, arguments, expected_message):
    result = run_import(harness, build_price_feed("20 EUR"), *arguments)
    assert result.exit_code != 0
    assert expected_message in result.output


def test_chosen_encoding_holds_for_later_files_that_are_not_unicode(harness):
    feed = "id,title\nA,Łódź\n"
    harness.import_feed("products", feed.encode("cp1250"), encoding="windows-1250")
    for encoding in ("cp1250", "utf-8"):
        assert harness.import_feed("products", feed.encode(encoding)).counts == {"unchanged": 1}
