"""Search tokens: a photo's features, signed and held by the client so that the server keeps no state."""

from flask import current_app
from itsdangerous import BadData, URLSafeSerializer

from search.errors import StaleTokenError
from search.query.features import QueryFeatures

TOKEN_SALT = "look"
"""Part of the token format: another value would invalidate the tokens that clients hold."""


def encode_search_token(features: QueryFeatures) -> str:
    return _create_serializer().dumps(features.to_token_payload())


def decode_search_token(token: str) -> QueryFeatures:
    try:
        return QueryFeatures.from_token_payload(_create_serializer().loads(token))
    except BadData:
        raise StaleTokenError("`token` was not issued by this site. Send the photo again.") from None


def _create_serializer() -> URLSafeSerializer:
    assert current_app.secret_key
    return URLSafeSerializer(current_app.secret_key, salt=TOKEN_SALT)
