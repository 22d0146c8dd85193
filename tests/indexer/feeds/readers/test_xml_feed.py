import pytest

from indexer.feeds.errors import FeedError
from tests.support.feeds import get_records, read_feed_file

GOOGLE_XMLNS = 'xmlns:m="http://base.google.com/ns/1.0"'
GOOGLE_ELEMENTS = """<m:id>007</m:id><m:shipping><m:price>4.90 EUR</m:price></m:shipping><m:price>19.90 EUR</m:price>
<m:image_link>http://a/1.jpg</m:image_link><m:additional_image_link>
  http://a/2,b.jpg </m:additional_image_link><m:additional_image_link>http://a/3.jpg</m:additional_image_link>"""
ITEM = f"<item><title><![CDATA[Größe & Co]]></title><link>http://a/p</link>{GOOGLE_ELEMENTS}</item>"
RSS = f'<rss {GOOGLE_XMLNS} version="2.0"><channel><title>Shop</title>{ITEM}</channel></rss>'
ATOM = f"""<feed xmlns="http://www.w3.org/2005/Atom" {GOOGLE_XMLNS}><entry><id>tag:a</id><title>Größe &amp; Co</title>
<link rel="edit" href="http://a/edit"/><link href="http://a/p"/>{GOOGLE_ELEMENTS}</entry></feed>"""
TSV = (
    "id\ttitle\tlink\tprice\timage link\tadditional image link\n"
    "007\tGröße & Co\thttp://a/p\t19.90 EUR\thttp://a/1.jpg\thttp://a/2,b.jpg,http://a/3.jpg\n"
)
SPARSE_RSS = f"<rss><item>{''.join(f'<a{index}/>' for index in range(499))}</item>" + "<item/>" * 2100


@pytest.mark.parametrize(
    "content",
    [
        RSS,
        ATOM,
        f'<!DOCTYPE rss SYSTEM "rss-0.91.dtd">{RSS}',
        ATOM.replace("http://www.w3.org/2005/Atom", "http://purl.org/atom/ns#"),
        f'\n<?xml version="1.0" encoding="ISO-8859-1"?>{RSS}'.encode("latin-1"),
        f'<?xml version="1.0" encoding="UTF-16"?>{RSS}'.encode("utf-16"),
    ],
)
def test_xml_feed_gives_same_record_as_tsv(write_feed, content):
    (row,) = get_records(read_feed_file("products", write_feed(content)))
    assert (row.title, float(row.fields["price"]), len(row.additional_image_sources)) == ("Größe & Co", 19.9, 2)
    assert [row] == get_records(read_feed_file("products", write_feed(TSV)))


def test_local_inventory_feed_gives_stock_rows(write_feed):
    item = "<item><m:itemid>1</m:itemid><m:store_code>A</m:store_code>"
    item += "<m:availability>limited availability</m:availability></item>"
    (row,) = get_records(read_feed_file("stock", write_feed(f"<rss {GOOGLE_XMLNS}><channel>{item}</channel></rss>")))
    assert (row.external_id, row.store_code, row.fields["availability"]) == ("1", "A", "limited_availability")


def test_truncated_feed_gives_complete_items_and_reports_truncation(write_feed):
    feed = read_feed_file("products", write_feed(RSS.replace("</channel></rss>", ITEM[:70])))
    assert (len(feed.records), feed.is_truncated) == (1, True)
    assert ["cut off" in issue.reason for issue in feed.rejected] == [True]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f'<!DOCTYPE rss [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]>{RSS}', "entities"),
        ('<!DOCTYPE rss [<!ENTITY a SYSTEM "nothing.txt">]><rss>&a;</rss>', "entities"),
        (f'<!DOCTYPE rss [<!ATTLIST item a CDATA "aaaa">]>{RSS}', "or attributes"),
        pytest.param(RSS.replace("<rss", f"<rss xmlns:a = '{'a' * 201}'"), "namespace", id="long namespace"),
        pytest.param("<rss>" + "<a>" * 1000, "32 deep", id="deep nesting"),
        (RSS.replace("Shop", "Shop & Co"), "line 1"),
        ("<rss><channel/></rss>", "no RSS items"),
        pytest.param("<rss>" + "<item><title/></item>" * 10_001, "10,000 empty items", id="empty items"),
        pytest.param(f'<!--{" " * 10**6}--><!DOCTYPE rss [<!ENTITY a "a">]>{RSS}', "entities", id="late entities"),
        pytest.param(SPARSE_RSS, "Split it", id="cell budget"),
    ],
)
def test_invalid_xml_is_rejected_with_its_cause(write_feed, content, cause):
    with pytest.raises(FeedError, match=cause):
        read_feed_file("products", write_feed(content))


def test_oversized_item_is_rejected(write_feed):
    with pytest.raises(FeedError, match="item of more than 16 MB"):
        read_feed_file("products", write_feed('<rss><item a="' + "a" * 17 * 2**20))


def test_declared_encoding_is_used(write_feed):
    content = f'<?xml version="1.0" encoding="ISO-8859-2"?>{RSS}'.replace("Größe", "Płaszcz żółty")
    (row,) = get_records(read_feed_file("products", write_feed(content.encode("iso-8859-2"))))
    assert row.title == "Płaszcz żółty & Co"


def test_nul_rejects_only_its_item(write_feed):
    bad_item = ITEM.replace("007", "008").replace("Co", "C\0o")
    feed = read_feed_file("products", write_feed("<?xml version='1.0'?>" + RSS.replace(ITEM, ITEM + bad_item)))
    assert len(feed.records) == 1
    assert [(issue.location, "NUL" in issue.reason) for issue in feed.rejected] == [("item 2", True)]


def test_any_of_several_excluded_destinations_counts(write_feed):
    elements = "".join(
        f"<m:excluded_destination>{name}</m:excluded_destination>" for name in ("Display_ads", "Free_local_listings")
    )
    assert read_feed_file("products", write_feed(RSS.replace("</item>", f"{elements}</item>"))).excluded_ids == {"007"}
