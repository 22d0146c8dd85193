"""Errors for operations that a retailer's state or limits do not permit."""

from models.errors import NearwearError


class ForbiddenError(NearwearError):
    """The caller is authenticated but not authorized for the operation."""

    code = "forbidden"


class ConflictError(NearwearError):
    """The operation conflicts with the current state, such as a duplicate key."""

    code = "conflict"


class LimitExceededError(NearwearError):
    """The operation would exceed a quota."""

    code = "limit_exceeded"
