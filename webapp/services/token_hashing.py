"""The hash under which API keys and session tokens are stored."""

import hashlib


def hash_token(token: str) -> str:
    """Hash with plain SHA-256. A token has too much entropy for brute force, so it needs no slow password hash."""
    return hashlib.sha256(token.encode()).hexdigest()
