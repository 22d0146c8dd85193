"""A synthetic multi-store retailer whose feeds are imported through the `nearwear` command."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from random import Random

from scripts.support.command import run_nearwear

RETAILER_NAME = "Chain"
MAX_QUANTITY = 9


class ChainRetailer:
    """A retailer with an inventory row for every variant in every store, on a new site in `directory`.

    Products and stores are numbered from 0. A variant's external id is `PRODUCT-SIZE`.
    """

    def __init__(self, directory: Path, store_count: int) -> None:
        self.directory = directory
        self.home = directory / "home"
        self.product_count = 0
        self._store_codes = range(store_count)
        self._variant_ids: list[str] = []
        rows = (
            f"{code},Store {code},{60.17 + code % 10 / 200},{24.9 + code // 10 / 100}" for code in self._store_codes
        )
        run_nearwear(self.home, *self._prepare_import("stores", "store_code,name,latitude,longitude", rows))

    def add_products(self, image_paths: Iterable[Path], sizes: Sequence[object]) -> None:
        """Import one product per image, with one variant per size."""
        rows = []
        for image_path in image_paths:
            product_id = self.product_count
            for size in sizes:
                variant_id = f"{product_id}-{size}"
                self._variant_ids.append(variant_id)
                rows.append(f"{variant_id},{product_id},Item {product_id},{size},9.90 EUR,{image_path}")
            self.product_count += 1
        run_nearwear(self.home, *self._prepare_import("products", "id,item_group_id,title,size,price,image_link", rows))

    def prepare_stock_import(self, seed: int, min_quantity: int = 0) -> list[str]:
        """Write a random quantity for each variant in each store, and return the arguments that import the feed."""
        rng = Random(seed)
        rows = (
            f"{variant_id},{store_code},{rng.randint(min_quantity, MAX_QUANTITY)}"
            for variant_id in self._variant_ids
            for store_code in self._store_codes
        )
        return self._prepare_import("stock", "id,store_code,quantity", rows)

    def _prepare_import(self, kind: str, header: str, rows: Iterable[str]) -> list[str]:
        feed_path = self.directory / f"{kind}.csv"
        with feed_path.open("w") as file:
            print(header, file=file)
            file.writelines(f"{row}\n" for row in rows)
        return ["import", kind, str(feed_path), "--retailer", RETAILER_NAME]
