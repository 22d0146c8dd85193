"""The options of one import."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy.orm import Session

from indexer.imports.summary import ImportSummary
from search.catalogue.queries import find_retailer
from search.catalogue.tables import Retailer


@dataclass(frozen=True)
class ImportOptions:
    """The fields from `columns` to `shelf_store_code` are answers, which are saved if the import commits."""

    retailer_name: str
    retailer_id: int | None = None
    """Identifies the retailer if set, because `retailer_name` can change while the import runs."""
    full: bool = False
    """The feed is the complete list, so whatever it omits is withdrawn."""
    dry_run: bool = False
    confirmed: bool = False
    """Commit a full import even if it would require confirmation."""
    is_untrusted: bool = False
    """The feed came over HTTP, so it may name no local file or private address. Its dry run downloads no images."""
    encoding: str | None = None
    """The codec of a text file that isn't Unicode."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """The file's header for each column."""
    locations: Mapping[str, str] = field(default_factory=dict)
    """The store code for each inventory location."""
    currency: str | None = None
    """The retailer's currency, for prices that state none."""
    sign_currencies: Mapping[str, str] = field(default_factory=dict)
    """The currency code for each sign, such as "kr", that the retailer's currency doesn't explain."""
    option_roles: Mapping[str, str] = field(default_factory=dict)
    """The role of each variant option: "size", "colour", or "" for neither."""
    shelf_store_code: str | None = None
    """The store whose shelf stock a products file states, "" for none, or None if this import gives no answer."""
    stock_stated_at: datetime | None = None
    """Set for a file whose content was already imported: when it first came (naive UTC). It then confirms no stock."""
    before_commit: Callable[[Session, ImportSummary], None] | None = None
    """Runs inside the import's transaction, so its writes commit or roll back with the import."""

    def find_retailer(self, session: Session) -> Retailer | None:
        if self.retailer_id is None:
            return find_retailer(session, self.retailer_name)
        return session.get(Retailer, self.retailer_id)
