"""Accounts and password authentication. A retailer has at most one account; an operator's has no retailer."""

import re
import secrets
from contextlib import suppress
from typing import Annotated

from pydantic import AfterValidator, Field
from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from indexer.errors import ConflictError, ForbiddenError
from indexer.schemas import RequestSchema, RequiredText, SingleLineText
from search.catalogue.database import CacheScope, Database
from search.catalogue.portal_tables import Account, ApiKey, LoginSession
from search.catalogue.tables import Retailer
from search.errors import NotFoundError
from webapp.services.errors import AuthenticationError, InvalidRequestError
from webapp.services.retailer_names import check_retailer_name

MIN_PASSWORD_LENGTH = 10
MAX_PASSWORD_LENGTH = 1000
SECURITY_STAMP_BYTES = 16
GENERATED_PASSWORD_GROUP_COUNT = 3
GENERATED_PASSWORD_GROUP_BYTES = 3
EMAIL_REGEX = re.compile(r"[^@\s]+@[^@\s]+")

Email = Annotated[SingleLineText, AfterValidator(str.lower)]
Password = Annotated[str, Field(max_length=MAX_PASSWORD_LENGTH, json_schema_extra={"format": "password"})]


class Credentials(RequestSchema):
    email: Email
    password: Password


class SignUpRequest(Credentials):
    name: RequiredText = Field(description="The shop's or chain's name, as shoppers will see it.")


class PasswordChangeRequest(RequestSchema):
    password: Password
    new_password: Password
    revoke_keys: bool = Field(False, description="Revoke every API key, not only those from `login` and `signup`.")


class EmailRequest(RequestSchema):
    email: Email = Field(description="The new login address.")


class EmailChangeRequest(EmailRequest):
    password: Password


class PasswordResetRequest(RequestSchema):
    email: Email = Field("", description="Required only if the retailer has no account yet.")


def register_retailer(database: Database, request: SignUpRequest) -> Account:
    """Create a retailer and its account. The retailer is hidden from shoppers until the operator approves it."""
    account = _build_account(request.email, request.password)
    # No inventory changes, but this scope serializes the uniqueness checks with those of concurrent writers.
    with database.write_transaction(invalidates=CacheScope.CATALOGUE) as session:
        check_retailer_name(session, request.name)
        retailer = Retailer(name=request.name, approved=False)
        session.add(retailer)
        session.flush()
        account.retailer_id = retailer.id
        _check_email(session, account.email)
        session.add(account)
    return account


def create_account(database: Database, email: str, password: str, retailer: Retailer | None = None) -> Account:
    """Create an account for an existing `retailer`, or an operator's account if `retailer` is None."""
    account = _build_account(email, password)
    account.retailer_id = retailer.id if retailer else None
    # As in `register_retailer`, the scope serializes the uniqueness checks.
    with database.write_transaction(invalidates=CacheScope.CATALOGUE) as session:
        if retailer and (existing_account := session.scalar(select(Account).filter_by(retailer_id=retailer.id))):
            raise ConflictError(f"{retailer.name} already logs in as {existing_account.email}.")
        _check_email(session, account.email)
        session.add(account)
    return account


def authenticate(account: Account | None, password: str) -> Account:
    """Return `account` if it exists and `password` is its password, or raise `AuthenticationError`."""
    if account is None:
        _hash_password(password)  # Takes as long as a check, so timing reveals no addresses.
    elif _is_correct_password(account, password):
        return account
    raise AuthenticationError("The email address or the password is wrong.")


def find_account_by_email(database: Database, email: str) -> Account | None:
    return _find_account(database, Account.email.in_(_list_email_spellings(email)))


def get_retailer_account(database: Database, retailer: Retailer) -> Account:
    account = _find_account(database, Account.retailer_id == retailer.id)
    if account is None:
        raise NotFoundError(f"{retailer.name} has no login yet.")
    return account


def lock_account(session: Session, account: Account) -> Account:
    """Lock and return the current row of `account`, to serialize the writes to its credentials."""
    row = session.get(Account, account.id, with_for_update=True)
    if row is None:
        raise NotFoundError("The account has been deleted.")
    return row


def lock_authenticated_account(session: Session, account: Account) -> Account:
    """Like `lock_account`, but raise `AuthenticationError` if credentials were revoked since `account` was loaded.

    Otherwise a request that is in progress during a password reset could create a key or a session that outlives it.
    """
    row = lock_account(session, account)
    if row.security_stamp != account.security_stamp:
        raise AuthenticationError("The account's password or keys changed during the request. Log in again.")
    return row


def revoke_all_api_keys(database: Database, account: Account) -> int:
    """Revoke every API key of `account`, and return their number."""
    with database.write_transaction(invalidates=CacheScope.NONE) as session:
        lock_account(session, account).security_stamp = _generate_security_stamp()
        return session.connection().execute(delete(ApiKey).filter_by(account_id=account.id)).rowcount


def require_operator(account: Account) -> None:
    if not account.is_operator:
        raise ForbiddenError("This action requires an operator's account.")


def verify_password(account: Account, password: str) -> None:
    """Re-authenticate a logged-in account before a sensitive action. Raise `ForbiddenError` on a mismatch."""
    if not _is_correct_password(account, password):
        raise ForbiddenError("The current password is wrong.")


def change_email(database: Database, account: Account, request: EmailChangeRequest) -> Account:
    """Change the caller's own login address."""
    verify_password(account, request.password)
    with database.write_transaction(invalidates=CacheScope.CATALOGUE) as session:  # As in `register_retailer`.
        return _assign_email(session, lock_authenticated_account(session, account), request.email)


def set_email(database: Database, account: Account, email: str) -> Account:
    """Change any account's login address, on the operator's authority."""
    with database.write_transaction(invalidates=CacheScope.CATALOGUE) as session:  # As in `register_retailer`.
        return _assign_email(session, lock_account(session, account), _normalize_email(email))


def change_password(database: Database, account: Account, request: PasswordChangeRequest) -> Account:
    """Change the caller's own password. Named API keys stay valid unless `request.revoke_keys` is set."""
    verify_password(account, request.password)
    password_hash = _hash_new_password(request.new_password)
    with database.write_transaction(invalidates=CacheScope.NONE) as session:
        row = lock_authenticated_account(session, account)
        _replace_password(session, row, password_hash, revoke_all_keys=request.revoke_keys)
    return row


def set_password(database: Database, email: str, password: str) -> Account:
    """Reset any account's password on the operator's authority, which ends all its sessions and API keys."""
    account = find_account_by_email(database, email)
    if account is None:
        raise NotFoundError(f"No account has the email address {email}.")
    return _reset_account(database, account, password)


def reset_password(database: Database, retailer: Retailer, request: PasswordResetRequest) -> Credentials:
    """Generate a password for the operator to pass on, creating the retailer's account if it has none."""
    account = _find_account(database, Account.retailer_id == retailer.id)
    if account is None:
        return create_login(database, retailer, request.email)
    password = _generate_password()
    return Credentials(email=_reset_account(database, account, password).email, password=password)


def create_login(database: Database, retailer: Retailer, email: str) -> Credentials:
    """Create the account of `retailer`, with a generated password for the operator to pass on."""
    password = _generate_password()
    return Credentials(email=create_account(database, email, password, retailer).email, password=password)


def _generate_password() -> str:
    return "-".join(secrets.token_hex(GENERATED_PASSWORD_GROUP_BYTES) for _ in range(GENERATED_PASSWORD_GROUP_COUNT))


def _normalize_email(email: str) -> str:
    return email.strip().lower()


def _list_email_spellings(email: str) -> set[str]:
    """Return `email` with its domain as typed, in ASCII and in Unicode. Chromium submits `müller.de` in ASCII."""
    local_part, separator, domain = _normalize_email(email).rpartition("@")
    domains = {domain}
    with suppress(UnicodeError):
        ascii_domain = domain.encode("idna")
        domains |= {ascii_domain.decode("ascii"), ascii_domain.decode("idna")}
    return {local_part + separator + spelling for spelling in domains}


def _find_account(database: Database, condition: ColumnElement[bool]) -> Account | None:
    with database.read_transaction() as session:
        return session.scalar(select(Account).where(condition))


def _build_account(email: str, password: str) -> Account:
    return Account(
        email=_normalize_email(email),
        password_hash=_hash_new_password(password),
        security_stamp=_generate_security_stamp(),
    )


def _reset_account(database: Database, account: Account, password: str) -> Account:
    password_hash = _hash_new_password(password)
    with database.write_transaction(invalidates=CacheScope.NONE) as session:
        row = lock_account(session, account)
        _replace_password(session, row, password_hash, revoke_all_keys=True)
    return row


def _replace_password(session: Session, account: Account, password_hash: str, *, revoke_all_keys: bool) -> None:
    """Store `password_hash`, and end every session and the API keys that were issued for a password."""
    account.password_hash = password_hash
    account.security_stamp = _generate_security_stamp()
    session.execute(delete(LoginSession).filter_by(account_id=account.id))
    key_deletion = delete(ApiKey).filter_by(account_id=account.id)
    session.execute(key_deletion if revoke_all_keys else key_deletion.where(ApiKey.is_from_password))


def _generate_security_stamp() -> str:
    return secrets.token_hex(SECURITY_STAMP_BYTES)


def _hash_new_password(password: str) -> str:
    """Validate and hash `password`. Hashing is slow, so call it outside a transaction."""
    if len(password) < MIN_PASSWORD_LENGTH:
        raise InvalidRequestError(f"The password must have at least {MIN_PASSWORD_LENGTH} characters.")
    if len(password) > MAX_PASSWORD_LENGTH:
        raise InvalidRequestError(f"The password must have at most {MAX_PASSWORD_LENGTH:,} characters.")
    return _hash_password(password)


def _assign_email(session: Session, account: Account, email: str) -> Account:
    if email != account.email:
        _check_email(session, email)
        account.email = email
    return account


def _check_email(session: Session, email: str) -> None:
    """Raise unless `email` is well-formed and belongs to no account."""
    if not EMAIL_REGEX.fullmatch(email):
        raise InvalidRequestError("Enter a valid email address, such as name@example.com.")
    if session.scalar(select(Account.id).where(Account.email.in_(_list_email_spellings(email)))):
        raise ConflictError("That email address already has an account. Log in to it, or use another address.")


def _hash_password(password: str) -> str:
    # Imported lazily, so that commands such as `nearwear retailers list` don't load Werkzeug.
    from werkzeug.security import generate_password_hash

    return generate_password_hash(password)


def _is_correct_password(account: Account, password: str) -> bool:
    from werkzeug.security import check_password_hash

    return check_password_hash(account.password_hash, password)
