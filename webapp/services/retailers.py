"""Retailers: access control, settings, approval, the operator's list, and deletion."""

from typing import Annotated, Literal, Self

from pydantic import Field, ValidationInfo, field_validator
from sqlalchemy import delete, exists, func, select
from sqlalchemy.orm import Session

from indexer.imports.product_stock import set_shelf_store
from indexer.jobs.cleanup import delete_unreferenced_images
from indexer.jobs.storage import JobDirectory
from indexer.schemas import (
    MAX_SAVED_ANSWERS,
    CurrencyCode,
    OptionRole,
    RequestSchema,
    RequiredText,
    WebLink,
)
from search.catalogue import queries, scrubbing
from search.catalogue.availability import build_stale_offer_condition, get_stale_cutoff
from search.catalogue.database import CacheScope, Database, invalidate_inventory, request_index_build
from search.catalogue.portal_tables import Account, GeocodingResult, Job, JobState
from search.catalogue.tables import Offer, Retailer, Store, Variant
from search.errors import NotFoundError
from search.response_schema import ResponseSchema
from search.site import Site
from webapp.services.accounts import Password, lock_authenticated_account, verify_password
from webapp.services.errors import InvalidRequestError
from webapp.services.retailer_names import rename_retailer

ApprovalStatus = Literal["waiting", "approved", "suspended"]


def _get_approval_status(retailer: Retailer) -> ApprovalStatus:
    if retailer.approved:
        return "approved"
    return "suspended" if retailer.suspended else "waiting"


class RetailerSettingsRequest(RequestSchema):
    """Omitted fields are left unchanged."""

    name: RequiredText = Field("", description="The shop's or chain's name, as shoppers see it.")
    forget_former_names: bool = Field(False, description="Release the former names, which breaks links that use them.")
    website: WebLink = Field("", description="The web shop's URL, for links to Shopify and WooCommerce products.")
    currency: CurrencyCode = Field("", description="The default for prices without a currency.")
    lists_unpublished: bool = Field(False, description="Also import products that are unpublished in the web shop.")
    shelf_store_code: str | None = Field(
        None, description="The open store whose stock a web shop's export states. Empty for none, null to be asked."
    )
    option_roles: dict[RequiredText, OptionRole] = Field(
        {}, max_length=MAX_SAVED_ANSWERS, description="What each variant option is. Replaces all saved roles."
    )
    sign_currencies: dict[RequiredText, CurrencyCode] = Field(
        {},
        max_length=MAX_SAVED_ANSWERS,
        description="The currency of each sign, such as `kr`. Replaces all saved ones.",
    )

    @field_validator("*", mode="before")
    @classmethod
    def _convert_null_to_empty(cls, value: object, info: ValidationInfo) -> object:  # type: ignore[override]
        """Keep a null `shelf_store_code`, for which the empty string is an answer."""
        return "" if value is None and info.field_name != "shelf_store_code" else value


class RetailerDeletionRequest(RequestSchema):
    password: Password


class RetailerResponse(ResponseSchema):
    id: int
    name: str
    former_names: list[str] = Field(description="They still identify the retailer, and no other can take them.")
    approval_status: Annotated[
        ApprovalStatus, Field(alias="standing", description="Only approved retailers are visible to shoppers.")
    ]
    website: str | None
    currency: str | None
    include_unpublished: Annotated[bool, Field(alias="lists_unpublished")]
    shelf_store_code: str | None = Field(description="Empty for no store, and null until the retailer has answered.")
    option_roles: dict[str, str]
    sign_currencies: dict[str, str]

    @classmethod
    def from_retailer(cls, retailer: Retailer, **subclass_fields: object) -> Self:
        return cls(
            id=retailer.id,
            name=retailer.name,
            former_names=retailer.former_names,
            approval_status=_get_approval_status(retailer),
            website=retailer.website,
            currency=retailer.currency,
            include_unpublished=retailer.lists_unpublished,
            shelf_store_code=retailer.shelf_store_code,
            option_roles=retailer.option_roles,
            sign_currencies=retailer.sign_currencies,
            **subclass_fields,
        )


class RetailerOverviewResponse(RetailerResponse):
    email: str | None = Field(description="Null if the retailer has no account yet.")
    store_count: Annotated[int, Field(alias="stores")]
    variant_count: Annotated[int, Field(alias="items")]
    stale_store_count: Annotated[
        int, Field(alias="stale_stores", description="Stores with stock that was not confirmed in time.")
    ]
    last_import_state: Annotated[JobState | None, Field(alias="last_import")]


def get_authorized_retailer(database: Database, account: Account, retailer_id: int) -> Retailer:
    """Return a retailer that `account` may act for. This is the only access check for a retailer's data.

    Another account's retailer raises the same `NotFoundError` as a missing one, so that ids cannot be enumerated.
    """
    if account.is_operator or account.retailer_id == retailer_id:
        with database.read_transaction() as session:
            if retailer := session.get(Retailer, retailer_id):
                return retailer
    raise NotFoundError("There is no retailer with this id.")


def get_retailer_by_name(database: Database, name: str) -> Retailer:
    with database.read_transaction() as session:
        return queries.get_retailer_by_name(session, name)


def list_retailers(database: Database) -> list[RetailerOverviewResponse]:
    """Return all retailers by name, those that await approval first."""
    email = select(Account.email).where(Account.retailer_id == Retailer.id)
    store_count = select(func.count()).where(Store.retailer_id == Retailer.id, ~Store.withdrawn)
    variant_count = select(func.count()).where(Variant.retailer_id == Retailer.id, ~Variant.withdrawn)
    last_import_state = select(Job.state).where(Job.retailer_id == Retailer.id).order_by(Job.created_at.desc())
    with database.read_transaction() as session:
        is_stale = build_stale_offer_condition(get_stale_cutoff(session))
        has_stale_offer = select(Offer).join(Variant).where(Offer.store_id == Store.id, is_stale).exists()
        statement = select(
            Retailer,
            email.limit(1).label("email"),
            store_count.label("store_count"),
            variant_count.label("variant_count"),
            store_count.where(has_stale_offer).label("stale_store_count"),
            last_import_state.limit(1).label("last_import_state"),
        )
        overviews = [
            RetailerOverviewResponse.from_retailer(
                row.Retailer,
                email=row.email,
                store_count=row.store_count,
                variant_count=row.variant_count,
                stale_store_count=row.stale_store_count,
                last_import_state=row.last_import_state,
            )
            for row in session.execute(statement)
        ]
    return sorted(overviews, key=lambda overview: (overview.approval_status != "waiting", overview.name.casefold()))


def update_retailer_settings(database: Database, retailer: Retailer, request: RetailerSettingsRequest) -> Retailer:
    """Apply the fields that `request` sets. All but the names and the shelf store affect only future imports."""
    is_renamed = "name" in request.model_fields_set and request.name != retailer.name
    with database.write_transaction(invalidates=CacheScope.CATALOGUE) as session:
        retailer = _reload_retailer(session, retailer)
        if is_renamed:
            rename_retailer(session, retailer, request.name)
        if request.forget_former_names:
            retailer.former_names = []
        if "website" in request.model_fields_set:
            retailer.website = request.website or None
        if "currency" in request.model_fields_set:
            retailer.currency = request.currency or None
        if "sign_currencies" in request.model_fields_set:
            retailer.sign_currencies = {sign: code for sign, code in request.sign_currencies.items() if code}
        if "shelf_store_code" in request.model_fields_set and request.shelf_store_code != retailer.shelf_store_code:
            if request.shelf_store_code:
                _check_store_is_open(session, retailer, request.shelf_store_code)
            set_shelf_store(session, retailer, request.shelf_store_code)
            invalidate_inventory(session, retailer.id)
        verbatim_fields = {"lists_unpublished", "option_roles"}
        retailer.update_fields(request.model_dump(include=verbatim_fields, exclude_unset=True))
    return retailer


def set_approval(database: Database, retailer: Retailer, *, approved: bool) -> Retailer:
    """Approve or suspend a retailer. A suspended retailer is hidden from shoppers and cannot import."""
    with database.write_transaction(invalidates=CacheScope.for_retailer(retailer.id)) as session:
        retailer = _reload_retailer(session, retailer)
        retailer.approved = approved
        retailer.suspended = not approved
    return retailer


def delete_retailer(site: Site, retailer: Retailer, account: Account, request: RetailerDeletionRequest) -> None:
    """Permanently delete a retailer, after verifying the password of the calling `account`.

    This covers its account, stores, their geocoding results, products, inventory, event counts and uploads, and every
    image that no other retailer references.
    """
    verify_password(account, request.password)
    with site.database.write_transaction(invalidates=CacheScope.for_retailer(retailer.id)) as session:
        lock_authenticated_account(session, account)
        connection = session.connection()
        job_ids = connection.scalars(select(Job.id).filter_by(retailer_id=retailer.id)).all()
        has_products = connection.scalar(select(exists().where(Variant.retailer_id == retailer.id)))
        is_store_position = exists().where(
            Store.retailer_id == retailer.id,
            Store.latitude == GeocodingResult.latitude,
            Store.longitude == GeocodingResult.longitude,
        )
        connection.execute(delete(GeocodingResult).where(is_store_position))
        connection.execute(delete(Retailer).filter_by(id=retailer.id))
    if has_products:
        # After the commit, so that the build that consumes the marker can't still see the products.
        site.paths.refit_marker_file.touch()
        with site.database.write_transaction(invalidates=CacheScope.NONE) as session:
            request_index_build(session)
    site.paths.inventory_cache_file.unlink(missing_ok=True)
    for job_id in job_ids:
        JobDirectory(site.paths, job_id).delete_directory()
    if site.database.engine.name == "sqlite":
        product_models = scrubbing.PRODUCT_MODELS if has_products else ()
        scrubbing.rewrite_sqlite_tables(site.paths, [*scrubbing.RETAILER_MODELS, *product_models])
    # The scheduler repeats these two if another transaction prevents them.
    delete_unreferenced_images(site)
    site.database.truncate_write_ahead_log()


def _check_store_is_open(session: Session, retailer: Retailer, store_code: str) -> None:
    if not session.scalar(select(Store.id).filter_by(retailer_id=retailer.id, code=store_code, withdrawn=False)):
        raise InvalidRequestError(f"shelf_store_code: You have no open store with the code {store_code!r}.")


def _reload_retailer(session: Session, retailer: Retailer) -> Retailer:
    row = session.get(Retailer, retailer.id)
    if row is None:
        raise NotFoundError(f"{retailer.name} has been deleted.")
    return row
