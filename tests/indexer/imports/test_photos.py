import zipfile

import pytest
from sqlalchemy import select

from indexer.feeds.errors import FeedError
from indexer.imports.dispatch import import_source
from indexer.imports.options import ImportOptions
from search.catalogue.images import compute_image_hash
from search.catalogue.tables import Colourway, ColourwayImage, Variant
from tests.support.feeds import build_workbook, build_zip, parse_csv
from tests.support.image_host import create_tiny_image
from tests.support.site import SiteHarness

SHEET = """id,item_group_id,sku,title,color,size
A12,,,Dress,Red,
A12-B,,,Belt,,
C-S,C,,Coat,Navy,S
C-M,C,,Coat,Navy,M
C-X,C,,Coat,Sand,M
7,,KÖ-7,Hat,,
9,,,Scarf,,
"""
PHOTO_NAMES = ("a12_10.jpg", "A12.jpg", "a12_2.JPG", "A12-B.png", "C-back.jpg", "c_navy.jpg", "ko\u0308-7 (1).jpeg")
EXPECTED_GALLERIES = {
    "A12": ["A12.jpg", "a12_10.jpg", "a12_2.JPG"],
    "A12-B": ["A12-B.png"],
    "C-S": ["c_navy.jpg", "C-back.jpg"],
    "C-M": ["c_navy.jpg", "C-back.jpg"],
    "C-X": ["C-back.jpg"],
    "7": ["ko\u0308-7 (1).jpeg"],
    "9": [],
}
MACOS_METADATA = {"__MACOSX/photos/._A12.jpg": b"fork", ".DS_Store": b"", "photos/Thumbs.db": b""}


class PhotoHarness(SiteHarness):
    """Gives each photo name a distinct image, and reports images by those names."""

    def __init__(self, directory):
        super().__init__(directory)
        self.names_by_hash = {}

    def create_photos(self, *names, prefix="photos/"):
        photos = {}
        for name in names:
            photos[prefix + name] = create_tiny_image(len(self.names_by_hash))
            self.names_by_hash[compute_image_hash(photos[prefix + name])] = name
        return photos

    def import_zip(self, files, **options):
        return self.import_feed("products", build_zip(**files), **options)

    def import_directory(self, files, **options):
        for name, data in files.items():
            self.write_file(name, data)
        return import_source(self.site, "products", self.directory / "photos", ImportOptions("Acme", **options))

    def load_galleries(self):
        """Return each listed variant's photo names: the main one, and then the others sorted."""
        statement = select(Variant.external_id, ColourwayImage).join(Variant.colourway).outerjoin(Colourway.images)
        galleries = {}
        with self.site.database.read_transaction() as session:
            for external_id, link in session.execute(statement.where(~Variant.withdrawn)):
                gallery = galleries.setdefault(external_id, [])
                if link:
                    gallery.append((not link.is_main, self.names_by_hash[link.image_hash]))
        return {external_id: [name for _, name in sorted(gallery)] for external_id, gallery in galleries.items()}


@pytest.fixture
def harness(tmp_path):
    return PhotoHarness(tmp_path)


@pytest.mark.parametrize(
    "steps",
    ["both", "workbook", "sheet zip", "sheet directory", "zip sheet", "directory sheet", "zip sheet zip sheet both"],
)
def test_photos_are_joined_to_sheet_in_any_order(harness, steps):
    photos = harness.create_photos(*PHOTO_NAMES)
    importers = {
        "both": lambda: harness.import_zip({**photos, **MACOS_METADATA, "products.csv": SHEET}),
        "workbook": lambda: harness.import_zip({**photos, "products.xlsx": build_workbook(Data=parse_csv(SHEET))}),
        "sheet": lambda: harness.import_feed("products", SHEET),
        "zip": lambda: harness.import_zip({**photos, **MACOS_METADATA}),
        "directory": lambda: harness.import_directory(photos),
    }
    for step in steps.split():
        summary = importers[step]()
    assert harness.load_galleries() == EXPECTED_GALLERIES
    assert [note.location for note in summary.notes if "Withdrawn" not in note.reason] == ["9"]
    assert summary.rejected == []


@pytest.mark.parametrize("full", [False, True])
def test_unmatched_photos_are_listed_and_withdraw_nothing(harness, full):
    harness.import_feed("products", "id,title\nA1,Dress\nB-1,Coat\nb_1,Hat\n")
    summary = harness.import_zip(harness.create_photos("A1.jpg", "A12.jpg", "B 1.jpg"), full=full)
    assert harness.load_galleries() == {"A1": ["A1.jpg"], "B-1": [], "b_1": []}
    assert [note.location for note in summary.notes] == ["photos/A12.jpg", "photos/B 1.jpg", "B-1", "b_1"]


def test_later_photos_add_to_gallery_or_replace_same_name_and_survive_colour_rename(harness):
    harness.import_zip({**harness.create_photos("A_2.jpg"), "a.csv": "id,title,color\nA,Dress,Red\n"})
    for name, expected in (
        ("A_3.jpg", ["A_2.jpg", "A_3.jpg"]),
        ("A.jpg", ["A.jpg", "A_2.jpg", "A_3.jpg"]),
        ("a-2.png", ["A.jpg", "A_3.jpg", "a-2.png"]),
    ):
        harness.import_zip(harness.create_photos(name))
        assert harness.load_galleries() == {"A": expected}
    harness.import_feed("products", "id,title,color,image_link\nA,Dress,Crimson,\n")
    assert harness.load_galleries() == {"A": expected}


def test_photos_match_by_directory_name(harness):
    harness.import_feed("products", "id,title\n1,Dress\n2,Coat\n")
    harness.import_zip(harness.create_photos("1/1.jpg", "2/1.jpg", "2/side.jpg"))
    assert harness.load_galleries() == {"1": ["1/1.jpg"], "2": ["2/1.jpg", "2/side.jpg"]}


def test_image_link_names_file_in_archive_and_nothing_outside_it(harness):
    outside_path = harness.write_image(create_tiny_image(50))
    sheet = f"id,title,image_link\nA,Dress,img_1.JPG\nB,Coat,C:\\Photos\\IMG_2.jpg\nC,Hat,{outside_path}\n"
    summary = harness.import_zip({**harness.create_photos("IMG_1.jpg", "IMG_2.jpg"), "a.csv": sheet})
    assert harness.load_galleries() == {"A": ["IMG_1.jpg"], "B": ["IMG_2.jpg"], "C": []}
    assert [note.location for note in summary.notes] == [outside_path, "C"]
    summary = harness.import_feed("products", "id,title,image_link\nA,Gown,IMG_1.jpg\n", is_untrusted=True)
    assert (summary.notes, harness.load_galleries()["A"]) == ([], ["IMG_1.jpg"])


def test_directory_without_matching_products_makes_one_product_per_file(harness):
    harness.import_directory(harness.create_photos("dress.jpg", "dress-2.jpg", "coat.jpg"))
    harness.import_feed("products", "id,title\ncoat,Wool coat\n")
    (harness.directory / "photos/dress.jpg").unlink()
    harness.import_directory(harness.create_photos("hat.jpg"), full=True)
    assert harness.load_galleries() == {"dress-2": ["dress-2.jpg"], "coat": ["coat.jpg"], "hat": ["hat.jpg"]}


@pytest.mark.parametrize(
    ("archive", "message"),
    [
        (build_zip(**{"a.jpg": b"", "a.csv": SHEET, "b.csv": SHEET}), "both a.csv and b.csv"),
        (build_zip(zipfile.ZIP_BZIP2, **{"a.jpg": b"a"}), "compression method"),
        (build_zip(zipfile.ZIP_STORED, **{"a.jpg": b"intact"}).replace(b"intact", b"broken"), "damaged"),
        (build_zip(**{"a.jpg": bytes(20_000)}), "when it is unpacked"),
    ],
    ids=["two sheets", "bzip2", "checksum", "zip bomb"],
)
def test_invalid_archive_is_rejected_whole(harness, monkeypatch, archive, message):
    monkeypatch.setattr("indexer.feeds.readers.bundle.MAX_FEED_BYTES", 10_000)
    with pytest.raises(FeedError, match=message):
        harness.import_feed("products", archive)
    assert harness.load_galleries() == {}
