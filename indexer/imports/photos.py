"""Joins photos to products by file name, whether they come with the products' sheet, after it or before it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import NoReturn

from indexer.feeds.formats.photo_bundle import add_photo_products
from indexer.feeds.limits import MAX_IMAGES_PER_ROW
from indexer.feeds.types import Feed, ProductRow, RowIssue
from indexer.feeds.urls import is_url
from indexer.imports.options import ImportOptions
from indexer.imports.photo_matching import (
    FileNameIndex,
    PhotoMatch,
    PhotoMatcher,
    VariantNames,
    get_stem_key,
)
from indexer.imports.stored_photos import StoredLink, StoredPhotos
from models.decoding import read_image_file
from models.errors import ImageError
from search.catalogue.images import ImageStore
from search.site import Site


def join_photos(site: Site, feed: Feed[ProductRow], options: ImportOptions) -> Feed[ProductRow]:
    """Return a copy of `feed` whose rows name their photos, with a row for each stored variant that gains one."""
    if not feed.image_files and all(map(_has_own_location, {row.image_source for _, row in feed.records})):
        return feed
    catalogue = StoredPhotos()
    with site.database.read_transaction() as session:
        if retailer := options.find_retailer(session):
            catalogue.load_links(session, retailer.id)
        if not feed.image_files and all(is_url(link.source) for links in catalogue.links.values() for link in links):
            return feed
        if retailer:
            catalogue.load_variants(session, retailer.id)
    join = _PhotoJoin(feed, catalogue, site.image_store, is_full=options.full)
    return join.join_to_sheet() if feed.header_mapping else join.join_to_catalogue()


def _has_own_location(source: str) -> bool:
    return is_url(source) or PurePath(source).is_absolute()


def _reject_missing_file() -> NoReturn:
    raise ImageError("The archive has no single photo with this name.")


class _PhotoJoin:
    """One join. It rewrites a copy of the feed, and adds a reader for each stored photo that the new rows name."""

    def __init__(
        self, feed: Feed[ProductRow], catalogue: StoredPhotos, image_store: ImageStore, *, is_full: bool
    ) -> None:
        self._catalogue = catalogue
        self._image_store = image_store
        self._is_full = is_full
        self._new_sources = feed.image_files.keys()
        self._image_files = dict(feed.image_files)
        self._reused_hashes: dict[str, str] = {}
        self._feed = replace(
            feed,
            records=[*feed.records],
            rejected=[*feed.rejected],
            notes=[*feed.notes],
            keys={*feed.keys},
            excluded_ids={*feed.excluded_ids},
            image_files=self._image_files,
        )

    def join_to_catalogue(self) -> Feed[ProductRow]:
        """Join photos that came without a sheet. Those that match nothing become products, unless most were joined."""
        photo_product_ids = self._catalogue.photo_product_ids
        own_sources = {source for source in self._new_sources if PurePath(source).stem in photo_product_ids}
        variants = self._list_stored_variants()
        matcher = PhotoMatcher(variants)
        matches = matcher.match_photos([source for source in self._new_sources if source not in own_sources])
        other_sources = [source for source in self._new_sources if source not in matches]
        self._assign_photos(variants, matcher, matches.values())
        if matches:  # Photos are no full list of the products that sheets describe.
            self._feed.keys.update((variant.external_id,) for variant in variants)
        if len(matches) > len(own_sources):
            self._note_unmatched_photos([source for source in other_sources if source not in own_sources])
            self._note_products_without_photos(variants, matches.values())
            other_sources = sorted(own_sources)
        add_photo_products(self._feed, other_sources)
        return self._feed

    def join_to_sheet(self) -> Feed[ProductRow]:
        """Join the photos that came with the sheet, and those that an earlier import made into products."""
        named_sources = self._resolve_file_names()
        row_variants = [self._get_row_names(row) for _, row in self._feed.records]
        variants = row_variants if self._is_full else row_variants + self._list_stored_variants()
        matcher = PhotoMatcher(variants)
        unnamed_sources = [source for source in self._new_sources if source not in named_sources]
        matches = matcher.match_photos(unnamed_sources)
        self._note_unmatched_photos([source for source in unnamed_sources if source not in matches])
        adopted_matches = self._adopt_placeholders(matcher, named_sources)
        self._assign_photos(variants, matcher, [*matches.values(), *adopted_matches])
        return self._feed

    def _list_stored_variants(self) -> list[VariantNames]:
        """Return the listed variants that the feed doesn't name, except photo products."""
        external_ids = self._catalogue.listed_ids - self._catalogue.photo_product_ids
        return [
            variant
            for external_id, variant in self._catalogue.variants.items()
            if external_id in external_ids and (external_id,) not in self._feed.keys
        ]

    def _get_row_names(self, row: ProductRow) -> VariantNames:
        """Return the names that the row's variant will have. Stored values replace the columns that it lacks."""
        stored = self._catalogue.variants.get(row.external_id, VariantNames(row.external_id, None, row.external_id, ""))
        sku = row.fields.get("sku", stored.sku)
        colour = stored.colour if row.colour is None else row.colour
        return VariantNames(row.external_id, str(sku) if sku else None, row.group_id or stored.group_id, colour)

    def _resolve_file_names(self) -> set[str]:
        """Replace each file name in the rows with the source of a new or stored photo. Return the sources in use."""
        stored_links = {link.image_hash: link for links in self._catalogue.links.values() for link in links}
        new_index = FileNameIndex(self._new_sources)
        stored_index = FileNameIndex(
            f"{image_hash}/{link.source}" for image_hash, link in stored_links.items() if not is_url(link.source)
        )

        def resolve_link(link: str) -> str:
            if not link or is_url(link) or (not self._new_sources and _has_own_location(link)):
                return link
            if source := new_index.find_source(link):
                return source
            if stored_source := stored_index.find_source(link):
                return self._reuse_link(stored_links[stored_source.partition("/")[0]])
            if self._new_sources:
                self._image_files.setdefault(link, _reject_missing_file)
            return link

        named_sources: set[str] = set()
        for index, (location, row) in enumerate(self._feed.records):
            main_source = resolve_link(row.image_source)
            additional_sources = row.additional_image_sources and tuple(map(resolve_link, row.additional_image_sources))
            named_sources.update((main_source, *(additional_sources or ())))
            row = replace(row, image_source=main_source, additional_image_sources=additional_sources)
            self._feed.records[index] = location, row
        return named_sources

    def _adopt_placeholders(self, matcher: PhotoMatcher, named_sources: Collection[str]) -> list[PhotoMatch]:
        """Withdraw each placeholder whose photo belongs to a row without a URL, and return those photos' matches."""
        open_keys = {
            self._get_row_names(row).colourway_key
            for _, row in self._feed.records
            if not row.image_source or row.image_source in self._image_files
        }
        links = self._catalogue.placeholder_links
        matches = matcher.match_photos([link.source for link in links.values()])
        new_stems = set(map(get_stem_key, self._new_sources))
        adopted_matches = []
        for external_id, link in links.items():
            match = matches.get(link.source)
            if link.source not in named_sources or link.source not in self._image_files:
                if not match or open_keys.isdisjoint(match.colourway_keys):
                    continue
                if get_stem_key(link.source) not in new_stems:
                    adopted_matches.append(match._replace(source=self._reuse_link(link)))
            if (external_id,) not in self._feed.keys:
                self._feed.excluded_ids.add(external_id)
                self._feed.notes.append(RowIssue(external_id, "Withdrawn, since its photo now belongs to a row."))
        return adopted_matches

    def _assign_photos(
        self, variants: Sequence[VariantNames], matcher: PhotoMatcher, matches: Collection[PhotoMatch]
    ) -> None:
        """Write each colourway's photos into the rows of its `variants`, which start with those of the feed's rows."""
        matches_by_colourway = defaultdict(list)
        for match in matches:
            for colourway_key in match.colourway_keys:
                matches_by_colourway[colourway_key].append(match)
        records = dict(enumerate(self._feed.records))
        indices_by_colourway = defaultdict(list)
        for index, variant in enumerate(variants):
            indices_by_colourway[variant.colourway_key].append(index)

        for colourway_key, indices in indices_by_colourway.items():
            own_matches = sorted(matches_by_colourway[colourway_key], key=lambda match: match.sort_key)
            row_indices = [index for index in indices if index in records]
            if any(records[index][1].image_source for index in row_indices):
                for index in row_indices if own_matches else ():
                    location, row = records[index]
                    sources = (*(row.additional_image_sources or ()), *(match.source for match in own_matches))
                    records[index] = location, self._set_images(row, row.image_source, sources)
            elif gallery := self._build_gallery([variants[index] for index in indices], matcher, own_matches):
                for index in indices:
                    location, row = records.get(index) or (gallery[0], ProductRow(variants[index].external_id, ""))
                    sources = (*(row.additional_image_sources or ()), *gallery[1:])
                    records[index] = location, self._set_images(row, gallery[0], sources)
        self._feed.records = list(records.values())

    def _set_images(self, row: ProductRow, main_source: str, additional_sources: tuple[str, ...]) -> ProductRow:
        if len(additional_sources) >= MAX_IMAGES_PER_ROW:
            self._feed.notes.append(RowIssue(row.external_id, f"Only its first {MAX_IMAGES_PER_ROW} photos are used."))
        additional_sources = additional_sources[: MAX_IMAGES_PER_ROW - 1]
        return replace(row, image_source=main_source, additional_image_sources=additional_sources)

    def _build_gallery(
        self, variants: Sequence[VariantNames], matcher: PhotoMatcher, matches: Sequence[PhotoMatch]
    ) -> list[str]:
        """Return the sources of one colourway, main image first, or none if its stored images stay as they are.

        A new photo replaces a stored one with the same name, and a new main photo the stored main image. A colourway
        without images inherits those of its variants' previous colourway, so that renaming a colour loses none.
        """
        links = self._catalogue.links.get(variants[0].colourway_key, [])
        if links and not matches:
            return []
        for variant in variants:
            if not links and (previous := self._catalogue.variants.get(variant.external_id)):
                links = self._catalogue.links.get(previous.colourway_key, [])

        new_stems = {get_stem_key(match.source) for match in matches}
        has_new_main = any(not match.view for match in matches)
        stored_matches = matcher.match_photos([link.source for link in links if not is_url(link.source)])
        gallery = list(matches)
        for link in links:
            view = stored_matches[link.source].view if link.source in stored_matches else "" if link.is_main else "~"
            is_replaced = get_stem_key(link.source) in new_stems or (link.is_main and not view and has_new_main)
            if not is_replaced:
                gallery.append(PhotoMatch(self._reuse_link(link), [variants[0].colourway_key], view))
        return [match.source for match in sorted(gallery, key=lambda match: match.sort_key)]

    def _reuse_link(self, link: StoredLink) -> str:
        """Return a source that gives the link's stored image. It is renamed if another image has the same source."""
        source = link.source
        if is_url(source):
            return source
        if source in self._new_sources or self._reused_hashes.setdefault(source, link.image_hash) != link.image_hash:
            source = f"{link.image_hash}/{PurePath(source).name}"
        self._image_files[source] = partial(read_image_file, self._image_store.get_path(link.image_hash))
        return source

    def _note_unmatched_photos(self, sources: Sequence[str]) -> None:
        reason = "Left out, since its name doesn't start with the id or SKU of exactly one product."
        self._feed.notes += [RowIssue(source, reason) for source in sources]

    def _note_products_without_photos(self, variants: Sequence[VariantNames], matches: Collection[PhotoMatch]) -> None:
        covered_keys = set(self._catalogue.links).union(*(match.colourway_keys for match in matches))
        external_ids = {variant.colourway_key: variant.external_id for variant in reversed(variants)}
        reason = "It has no picture, and no photo is named after it."
        self._feed.notes += sorted(RowIssue(external_ids[key], reason) for key in external_ids.keys() - covered_keys)
