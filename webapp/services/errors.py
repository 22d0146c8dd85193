"""Errors that only the services raise."""

from models.errors import NearwearError


class AuthenticationError(NearwearError):
    """The caller's credentials are missing or invalid."""

    code = "authentication_failed"


class InvalidRequestError(NearwearError):
    """A field is missing, fails validation or conflicts with another."""

    code = "invalid_request"


class BackupError(NearwearError):
    """A backup cannot be created or restored."""

    code = "backup_failed"
