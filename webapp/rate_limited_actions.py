"""Service calls that the API and the portal both make under a rate limit."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from flask import Response, send_file
from werkzeug.datastructures import FileStorage

from models.atomic_write import translate_disk_full_errors
from search.catalogue.portal_tables import Account
from search.catalogue.tables import Retailer
from webapp.context import get_context, get_database, get_site
from webapp.rate_limits import LimitedAction
from webapp.services import accounts, manual_products, retailers
from webapp.services.accounts import Credentials, EmailChangeRequest, PasswordChangeRequest, SignUpRequest
from webapp.services.export import export_retailer_data
from webapp.services.manual_products import CreateProductRequest, ProductSuggestion
from webapp.services.retailers import RetailerDeletionRequest


def register_retailer(sign_up_request: SignUpRequest) -> Account:
    get_context().rate_limiter.consume_quota(LimitedAction.SIGN_UP)
    return accounts.register_retailer(get_database(), sign_up_request)


def authenticate(credentials: Credentials) -> Account:
    account = accounts.find_account_by_email(get_database(), credentials.email)
    with _limit_password_attempts(account.security_stamp if account else credentials.email):
        return accounts.authenticate(account, credentials.password)


def change_email(account: Account, change_request: EmailChangeRequest) -> Account:
    with _limit_password_attempts(account.security_stamp):
        return accounts.change_email(get_database(), account, change_request)


def change_password(account: Account, change_request: PasswordChangeRequest) -> Account:
    with _limit_password_attempts(account.security_stamp):
        return accounts.change_password(get_database(), account, change_request)


def delete_retailer(retailer: Retailer, account: Account, deletion_request: RetailerDeletionRequest) -> None:
    with _limit_password_attempts(account.security_stamp):
        retailers.delete_retailer(get_site(), retailer, account, deletion_request)


def suggest_product_details(retailer: Retailer, photo: FileStorage) -> ProductSuggestion:
    context = get_context()
    context.rate_limiter.consume_quota(LimitedAction.PHOTO_ANALYSIS, retailer.id)
    return manual_products.suggest_product_details(context.engine.get_description_analyser(), photo.read())


def create_product(retailer: Retailer, photo: FileStorage, product_request: CreateProductRequest) -> str:
    """Create a product from `photo`, and return its external id."""
    context = get_context()
    context.rate_limiter.consume_quota(LimitedAction.PHOTO_ANALYSIS, retailer.id)
    analyser = context.engine.get_description_analyser()
    return manual_products.create_product(context.site, retailer, analyser, photo.read(), product_request)


def send_export(retailer: Retailer) -> Response:
    """Return the retailer's data as a ZIP attachment, buffered in an anonymous temporary file."""
    context = get_context()
    context.rate_limiter.consume_quota(LimitedAction.EXPORT, retailer.id)
    context.event_counter.flush_counts()
    with translate_disk_full_errors(), ExitStack() as cleanup:
        archive = cleanup.enter_context(tempfile.TemporaryFile(dir=context.site.paths.upload_buffer_directory))
        export_retailer_data(context.site, retailer, archive)
        archive.seek(0)
        cleanup.pop_all()  # From here on the response owns the file, and closes it.
    return send_file(archive, "application/zip", as_attachment=True, download_name="nearwear-export.zip")


@contextmanager
def _limit_password_attempts(account_key: str) -> Iterator[None]:
    """Limit the password check in the block per client and per account. Success resets the account's quota.

    The attempt is counted before the check, so that concurrent attempts can't exceed the limit. `account_key` is the
    account's security stamp, so that a password reset by any process starts a new quota. For an unknown account it is
    the email address, so that the limit doesn't reveal which accounts exist.
    """
    rate_limiter = get_context().rate_limiter
    rate_limiter.consume_quota(LimitedAction.LOGIN)
    rate_limiter.consume_quota(LimitedAction.PASSWORD_ATTEMPT, account_key)
    yield
    rate_limiter.reset_quota(LimitedAction.PASSWORD_ATTEMPT, account_key)
