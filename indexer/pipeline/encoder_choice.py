"""Which encoder a site uses: `NEARWEAR_ENCODER` if it is set, or else the one that the site already has."""

from contextlib import suppress

from sqlalchemy import func, select

from models.atomic_write import write_atomically
from search.catalogue.tables import StoredGarment
from search.index.storage import read_index_encoder
from search.paths import SitePaths
from search.site import Site


def get_site_encoder(site: Site) -> str:
    """Return the encoder's Hugging Face name or directory. It creates no site."""
    if "encoder" in site.settings.model_fields_set:
        return site.settings.encoder
    return (
        _read_saved_encoder(site.paths)
        or read_index_encoder(site.paths.index_file)
        or _find_most_used_encoder(site)
        or site.settings.encoder
    )


def save_site_encoder(paths: SitePaths, encoder: str) -> None:
    """Record the choice outside the index, so that it outlives an interrupted build or a damaged index file."""
    if _read_saved_encoder(paths) != encoder:
        with write_atomically(paths.encoder_file) as temporary_path:
            temporary_path.write_text(f"{encoder}\n", "utf-8")


def _read_saved_encoder(paths: SitePaths) -> str | None:
    with suppress(FileNotFoundError, NotADirectoryError, UnicodeDecodeError):
        return paths.encoder_file.read_text("utf-8").strip()
    return None


def _find_most_used_encoder(site: Site) -> str | None:
    """Return the Hugging Face model that made most stored analyses. A local model's fingerprint omits its path."""
    if not site.exists:
        return None
    fingerprint_column = StoredGarment.analyser_fingerprint
    statement = select(fingerprint_column).group_by(fingerprint_column).order_by(func.count().desc()).limit(1)
    with site.database.read_transaction() as session:
        fingerprint = session.scalar(statement) or ""
    name = fingerprint.rpartition(" ")[2].rpartition("@")[0]  # A fingerprint ends in " OWNER/MODEL@REVISION".
    return name if "/" in name else None
