"""API keys. Only a key's hash is stored, so the key itself is returned once, when it is created."""

import secrets
from typing import Annotated, Self

from pydantic import Field
from sqlalchemy import func, select

from indexer.errors import LimitExceededError
from indexer.schemas import RequestSchema, RequiredText, UtcDatetime
from search.catalogue.database import CacheScope, Database
from search.catalogue.portal_tables import Account, ApiKey
from search.errors import NotFoundError
from search.response_schema import ResponseSchema
from webapp.services.accounts import lock_authenticated_account
from webapp.services.token_hashing import hash_token

MAX_API_KEYS = 50
KEY_PREFIX = "nw_"
KEY_BYTES = 32
SUFFIX_LENGTH = 4


class ApiKeyRequest(RequestSchema):
    name: RequiredText = Field("API key", description="A label that says what the key is used for.")


class ApiKeyResponse(ResponseSchema):
    id: int
    name: str
    suffix: Annotated[str, Field(alias="ending")]
    created_at: UtcDatetime
    is_from_password: Annotated[
        bool, Field(alias="ends_with_password", description="True for a key from `login` or `signup`.")
    ]

    @classmethod
    def from_row(cls, row: ApiKey, **subclass_fields: object) -> Self:
        return cls(
            id=row.id,
            name=row.name,
            suffix=row.suffix,
            created_at=row.created_at,
            is_from_password=row.is_from_password,
            **subclass_fields,
        )


class CreatedApiKeyResponse(ApiKeyResponse):
    key: str = Field(description="Returned only in this response. Send it as `Authorization: Bearer KEY`.")


def create_api_key(
    database: Database, account: Account, name: str, *, is_from_password: bool = False
) -> CreatedApiKeyResponse:
    key = KEY_PREFIX + secrets.token_urlsafe(KEY_BYTES)
    with database.write_transaction(invalidates=CacheScope.NONE) as session:
        lock_authenticated_account(session, account)  # Also keeps concurrent requests within the limit.
        key_count = session.scalars(select(func.count()).where(ApiKey.account_id == account.id)).one()
        if key_count >= MAX_API_KEYS:
            raise LimitExceededError(f"An account can have at most {MAX_API_KEYS} API keys. Revoke one first.")
        row = ApiKey(
            account_id=account.id,
            name=name,
            hash=hash_token(key),
            suffix=key[-SUFFIX_LENGTH:],
            is_from_password=is_from_password,
        )
        session.add(row)
    return CreatedApiKeyResponse.from_row(row, key=key)


def list_api_keys(database: Database, account: Account) -> list[ApiKeyResponse]:
    with database.read_transaction() as session:
        rows = session.scalars(select(ApiKey).filter_by(account_id=account.id).order_by(ApiKey.id))
        return [ApiKeyResponse.from_row(row) for row in rows]


def revoke_api_key(database: Database, account: Account, key_id: int) -> None:
    with database.write_transaction(invalidates=CacheScope.NONE) as session:
        row = session.scalar(select(ApiKey).filter_by(id=key_id, account_id=account.id))
        if row is None:
            raise NotFoundError("You have no API key with this id.")
        session.delete(row)


def find_account_by_api_key(database: Database, api_key: str) -> Account | None:
    with database.read_transaction() as session:
        return session.scalar(select(Account).join(ApiKey).where(ApiKey.hash == hash_token(api_key)))
