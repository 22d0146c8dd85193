"""Errors raised by the catalogue and the search engine."""

from models.errors import NearwearError


class QueryError(NearwearError):
    """A request parameter is invalid."""

    code = "invalid_query"


class StaleTokenError(QueryError):
    """The features in a search token cannot answer this query, so the client must resend the photo."""

    code = "stale_token"


class NotFoundError(NearwearError):
    """The resource does not exist, or belongs to another account."""

    code = "not_found"


class NotReadyError(NearwearError):
    """The site cannot serve the request until its operator intervenes."""

    code = "not_ready"


class DatabaseUnavailableError(NotReadyError):
    """The database is unreachable, full or corrupt. The message is safe to show to any client."""

    code = "database_unavailable"


class DatabaseDiskFullError(DatabaseUnavailableError):
    """SQLite's disk is full. Even a reader needs space there, unless another process has the database open."""
