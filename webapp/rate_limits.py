"""Moving-window rate limits, counted in this process's memory."""

import math
import time
from enum import StrEnum
from ipaddress import IPv4Address, ip_address, ip_network

from flask import request
from limits import parse
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter

from indexer.errors import LimitExceededError
from webapp.errors import RetryLaterError

IPV6_SUBSCRIBER_PREFIX_BITS = 64
MIN_SECONDS_SHOWN_AS_MINUTES = 120


class LimitedAction(StrEnum):
    """A rate-limited action. The value is the plural noun that the error message uses."""

    SEARCH = "searches"
    LOGIN = "logins"
    PASSWORD_ATTEMPT = "wrong passwords"
    SIGN_UP = "sign-ups"
    PHOTO_ANALYSIS = "photos"
    EXPORT = "exports"
    STORE_EVENT = "counts"


DEFAULT_RATES = {
    LimitedAction.LOGIN: parse("20/minute"),
    LimitedAction.PASSWORD_ATTEMPT: parse("30/hour"),
    LimitedAction.SIGN_UP: parse("30/hour"),
    LimitedAction.PHOTO_ANALYSIS: parse("120/minute"),
    LimitedAction.EXPORT: parse("20/hour"),
    LimitedAction.STORE_EVENT: parse("120/minute"),
}
"""The search rate is a setting."""


class RateLimitError(RetryLaterError, LimitExceededError):
    code = "rate_limited"

    def __init__(self, action: LimitedAction, retry_after_seconds: int) -> None:
        if retry_after_seconds < MIN_SECONDS_SHOWN_AS_MINUTES:
            delay = f"{retry_after_seconds} s"
        else:
            delay = f"{math.ceil(retry_after_seconds / 60)} minutes"
        super().__init__(f"There have been too many {action}. Try again in {delay}.")
        self.retry_after_seconds = retry_after_seconds


class RateLimiter:
    def __init__(self, searches_per_minute: int) -> None:
        self._rates = DEFAULT_RATES | {LimitedAction.SEARCH: parse(f"{searches_per_minute}/minute")}
        self._limiter = MovingWindowRateLimiter(MemoryStorage())

    def consume_quota(self, action: LimitedAction, key: str | int | None = None) -> None:
        """Count one `action` against `key` (by default the client's address), or raise `RateLimitError`."""
        bucket_key = get_client_key(request.remote_addr or "") if key is None else str(key)
        rate = self._rates[action]
        if not self._limiter.hit(rate, action, bucket_key):
            reset_timestamp = self._limiter.get_window_stats(rate, action, bucket_key).reset_time
            raise RateLimitError(action, max(1, math.ceil(reset_timestamp - time.time())))

    def reset_quota(self, action: LimitedAction, key: str | int) -> None:
        self._limiter.clear(self._rates[action], action, str(key))


def get_client_key(remote_address: str) -> str:
    """Return the client's IPv4 address or IPv6 network: one IPv6 subscriber can use any address of a /64."""
    try:
        address = ip_address(remote_address)
    except ValueError:
        return remote_address
    if isinstance(address, IPv4Address):
        return str(address)
    return str(address.ipv4_mapped or ip_network((int(address), IPV6_SUBSCRIBER_PREFIX_BITS), strict=False))
