"""Measure how often the main colour of a product image agrees with the colour that its retailer lists."""

from collections import Counter
from pathlib import Path
from random import Random

import click
import numpy as np

from models.analysis import AnalysisInput
from models.decoding import decode_image
from models.inference.runtime import InferenceRuntime
from models.parallel import map_in_threads
from models.pipeline import GarmentAnalyser
from models.selection import GarmentSelector
from scripts.support.datasets import read_csv_rows
from scripts.support.options import data_directory_argument
from search.settings import Settings
from search.vocabulary import ProductLabels, classify_product

SAMPLE_SIZE = 1200
SPLITS = ("validation", "test")
"""The sample's even and odd rows. Methods and thresholds are chosen on the first."""
REPORTED_CONFUSION_COUNT = 10

NAMES_BY_LABEL = {
    "Beige": {"beige"},
    "Black": {"black"},
    "Blue": {"blue", "light blue"},
    "Bronze": {"brown"},
    "Brown": {"brown"},
    "Burgundy": {"burgundy"},
    "Charcoal": {"grey"},
    "Coffee Brown": {"brown"},
    "Copper": {"brown", "orange"},
    "Cream": {"beige", "white"},
    "Gold": {"beige", "yellow"},
    "Green": {"green"},
    "Grey": {"grey"},
    "Grey Melange": {"grey"},
    "Khaki": {"beige", "olive"},
    "Lavender": {"purple"},
    "Magenta": {"pink", "purple"},
    "Maroon": {"burgundy"},
    "Mauve": {"purple"},
    "Mustard": {"yellow"},
    "Navy Blue": {"navy"},
    "Nude": {"beige"},
    "Off White": {"white"},
    "Olive": {"olive"},
    "Orange": {"orange"},
    "Peach": {"orange", "pink"},
    "Pink": {"pink"},
    "Purple": {"purple"},
    "Red": {"red"},
    "Rust": {"brown", "orange"},
    "Sea Green": {"green", "teal"},
    "Silver": {"grey"},
    "Tan": {"beige", "brown"},
    "Taupe": {"brown", "grey"},
    "Teal": {"teal"},
    "Turquoise Blue": {"light blue", "teal"},
    "White": {"white"},
    "Yellow": {"yellow"},
}
"""The names that agree with each of the retailer's labels. Multi and Metallic have no counterpart."""
SHADES_BY_LABEL = {"Blue": {"navy", "teal"}, "Green": {"olive", "teal"}, "Red": {"burgundy"}}
"""Shades for which the retailer has a separate label. They agree only in the lenient figure."""


def load_listings(data_directory: Path, split: str) -> list[dict[str, str]]:
    rows = Random(0).sample(read_csv_rows(data_directory / "listings" / "items.csv"), SAMPLE_SIZE)
    return [row for row in rows[SPLITS.index(split) :: len(SPLITS)] if row["colour"] in NAMES_BY_LABEL]


def predict_main_colours(data_directory: Path, listings: list[dict[str, str]]) -> list[str]:
    """Name the garment that each listing's title and category select, as indexing does."""
    settings = Settings()
    analyser = GarmentAnalyser(InferenceRuntime(settings.model_cache, thread_count=1), settings.encoder)

    def predict_main_colour(listing: dict[str, str]) -> str:
        image = decode_image((data_directory / "listings" / "catalogue" / f"{listing['item']}.jpg").read_bytes())
        region = classify_product(listing["title"], ProductLabels(listing["category"])).region
        (analysis,) = analyser.analyse_images([AnalysisInput(image, GarmentSelector(region=region))])
        return analysis.selected_garment.colours[0].name

    return list(map_in_threads(predict_main_colour, listings))


@click.command(help=__doc__)
@data_directory_argument
@click.option("--split", type=click.Choice(SPLITS), default="test", show_default=True)
def main(data_directory: Path, split: str) -> None:
    listings = load_listings(data_directory, split)
    labels = [listing["colour"] for listing in listings]
    pairs = list(zip(labels, predict_main_colours(data_directory, listings), strict=True))
    confusions = [(label, name) for label, name in pairs if name not in NAMES_BY_LABEL[label]]
    accuracy = 1 - len(confusions) / len(pairs)
    lenient_accuracy = np.mean(
        [name in NAMES_BY_LABEL[label].union(SHADES_BY_LABEL.get(label, ())) for label, name in pairs]
    )
    print(f"main colour: accuracy {accuracy:.3f} of {len(pairs)}; {lenient_accuracy:.3f} if a label covers its shades")
    for (label, name), count in Counter(confusions).most_common(REPORTED_CONFUSION_COUNT):
        print(f"{count:4} {label} named {name}")


if __name__ == "__main__":
    main()
