"""Random sequences of imports and manual changes, compared with a model that stores each answer explicitly."""

from dataclasses import dataclass
from random import Random

import pytest

from tests.support.stock import (
    IN_STOCK,
    LIMITED,
    OUT_OF_STOCK,
    UNKNOWN,
    expire_stock,
    load_portal_stock,
    load_shopper_stock,
)
from webapp.services.availability_marks import AvailabilityRequest, set_availability
from webapp.services.inventory import confirm_inventory
from webapp.services.products import withdraw_product
from webapp.services.retailers import get_retailer_by_name

STEP_COUNT = 50
STORE_CODES = ("north", "south", "west")
PRODUCT_IDS = ("cap", "coat", "dress", "tee")
COLOURS = ("blue", "red")
AVAILABILITY_BY_QUANTITY = {0: OUT_OF_STOCK, 1: LIMITED, 5: IN_STOCK}
OMITTED = "omitted from a full list"


@dataclass
class Statement:
    availability: str
    is_stale: bool = False


class StockModel:
    """Each `apply_` method makes one random change, both to the site and to the model."""

    def __init__(self, harness, rng):
        self.harness = harness
        self.database = harness.site.database
        self.rng = rng
        self.store_codes = set()
        self.listed_ids = set()
        self.withdrawn_ids = set()
        self.sold_out_ids = set()
        self.entries = {}
        """A `Statement` or `OMITTED`, by (variant id, store code)."""
        self.apply_new_store()
        self.apply_product_import()
        self.retailer = get_retailer_by_name(self.database, "Acme")

    def get_expected_stock(self):
        stock = {(variant_id, code): self.resolve_pair(variant_id, code) for variant_id, code in self.list_pairs()}
        return {pair: availability for pair, availability in stock.items() if availability != OUT_OF_STOCK}

    def resolve_pair(self, variant_id, store_code):
        entry = self.entries.get((variant_id, store_code))
        if entry == OMITTED:
            return OUT_OF_STOCK
        if entry and (entry.availability == OUT_OF_STOCK or not entry.is_stale):
            return entry.availability
        return OUT_OF_STOCK if variant_id in self.sold_out_ids else UNKNOWN

    def list_pairs(self):
        return [(variant_id, code) for variant_id in sorted(self.listed_ids) for code in sorted(self.store_codes)]

    def apply_new_store(self):
        store_code = self.rng.choice(STORE_CODES)
        self.harness.import_stores(**{store_code: 1})
        self.store_codes.add(store_code)

    def apply_product_import(self):
        product_id = self.rng.choice(PRODUCT_IDS)
        variant_ids = {f"{product_id}-{colour}": colour for colour in COLOURS}
        sold_out_ids = {variant_id for variant_id in variant_ids if self.rng.random() < 0.3}
        self.harness.import_products(
            *(
                {"id": variant_id, "item_group_id": product_id, "color": colour, "image_link": ""}
                | {"availability": "out_of_stock" if variant_id in sold_out_ids else "in_stock"}
                for variant_id, colour in variant_ids.items()
            )
        )
        self.listed_ids.update(variant_ids)
        self.withdrawn_ids.difference_update(variant_ids)
        self.sold_out_ids = self.sold_out_ids.difference(variant_ids) | sold_out_ids

    def apply_withdrawal(self):
        if len(self.listed_ids) > len(COLOURS):
            product_id = self.rng.choice(sorted(self.listed_ids)).split("-")[0]
            withdraw_product(self.database, self.retailer, product_id)
            self.withdrawn_ids.update(f"{product_id}-{colour}" for colour in COLOURS)
            self.listed_ids -= self.withdrawn_ids

    def apply_update(self, full=False):
        pairs = self.list_pairs()
        named_pairs = self.rng.sample(pairs, self.rng.randint(1, min(len(pairs), 4)))
        rows = [(*pair, self.rng.choice(list(AVAILABILITY_BY_QUANTITY))) for pair in named_pairs]
        self.harness.import_stock(*rows, full=full, confirmed=True)
        if full:
            named_codes = {store_code for _, store_code in named_pairs}
            self.entries = {
                (variant_id, code): entry
                for (variant_id, code), entry in self.entries.items()
                if variant_id not in self.withdrawn_ids or (code not in named_codes and entry != OMITTED)
            }
            self.entries |= {pair: OMITTED for pair in pairs if pair[1] in named_codes}
        for variant_id, store_code, quantity in rows:
            self.entries[variant_id, store_code] = Statement(AVAILABILITY_BY_QUANTITY[quantity])

    def apply_full_list(self):
        self.apply_update(full=True)

    def apply_restock(self):
        variant_id, store_code = self.rng.choice(self.list_pairs())
        availability = self.rng.choice([IN_STOCK, UNKNOWN])
        self.send_request(variant_id, availability=availability, item=variant_id, store_code=store_code)
        self.entries[variant_id, store_code] = Statement(availability)

    def apply_sold_out_mark(self):
        variant_id, scope, pairs = self.choose_scope()
        self.send_request(variant_id, availability=OUT_OF_STOCK, **scope)
        self.entries |= {pair: Statement(OUT_OF_STOCK) for pair in pairs if self.entries.get(pair) != OMITTED}

    def apply_undone_mark(self):
        variant_id, scope, pairs = self.choose_scope()
        if not self.get_expected_stock().keys().isdisjoint(pairs):
            self.send_request(variant_id, availability=OUT_OF_STOCK, **scope)
            self.send_request(variant_id, availability=IN_STOCK, restore=True, **scope)

    def apply_expiry(self):
        expire_stock(self.harness.site)
        for entry in self.entries.values():
            if entry != OMITTED:
                entry.is_stale = True

    def apply_confirmation(self):
        store_code = self.rng.choice(sorted(self.store_codes))
        confirm_inventory(self.database, self.retailer, store_code)
        for (variant_id, code), entry in self.entries.items():
            if code == store_code and entry != OMITTED and entry.availability != UNKNOWN:
                entry.is_stale &= variant_id in self.sold_out_ids

    def choose_scope(self):
        """Return a variant, request fields for it or its product at one or all stores, and the pairs that they span."""
        variant_id, store_code = self.rng.choice(self.list_pairs())
        scope = {"item": self.rng.choice(["", variant_id]), "store_code": self.rng.choice(["", store_code])}
        prefix = scope["item"] or variant_id.split("-")[0]
        pairs = [pair for pair in self.list_pairs() if pair[0].startswith(prefix) and scope["store_code"] in pair[1]]
        return variant_id, scope, pairs

    def send_request(self, variant_id, **fields):
        set_availability(self.database, self.retailer, variant_id.split("-")[0], AvailabilityRequest(**fields))


@pytest.mark.parametrize("seed", range(2))
def test_portal_and_shoppers_see_what_the_model_predicts(harness, seed):
    rng = Random(seed)
    model = StockModel(harness, rng)
    action_names = [name for name in dir(model) if name.startswith("apply_")] + ["apply_product_import"]
    history = []
    for _ in range(STEP_COUNT):
        history.append(rng.choice(action_names))
        getattr(model, history[-1])()
        expected = model.get_expected_stock()
        assert load_portal_stock(harness.site) == expected, history
        assert load_shopper_stock(harness.site) == expected, history
