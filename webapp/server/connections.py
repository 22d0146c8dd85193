"""How many connections the server keeps, and which it closes: on a timeout, or to accept a new one.

A client address has no fixed cap, because a proxy or a public network is one address for many shoppers. Instead, a
connection is judged by its own progress, and evicted only when the server is full.
"""

import sys
import time
from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto
from math import inf
from typing import NamedTuple

MAX_CONNECTIONS = 800
MIN_CONNECTIONS = 8
MAX_TRANSFERS_PER_CLIENT = MAX_CONNECTIONS // 2
"""Above this many uploads and downloads, a client's can be evicted even if they are making progress."""
FILES_PER_CONNECTION = 2
"""The socket, and the file that a response is sent from."""
RESERVED_FILE_COUNT = 128
"""For the database's connections, locks and the workers' pipes."""
TARGET_OPEN_FILE_LIMIT = 4096
MIN_BYTES_PER_SECOND = 500
"""Far below a poor mobile uplink: a 3 MB photo would take 100 minutes."""
STALL_SECONDS = 5


class Phase(Enum):
    IDLE = auto()
    RECEIVING_HEADERS = auto()
    RECEIVING_BODY = auto()
    PROCESSING = auto()
    SENDING = auto()


class LagLimits(NamedTuple):
    eviction_seconds: float
    """Beyond this lag, a full server may close the connection to accept another."""
    timeout_seconds: float
    """Beyond this lag, the connection is closed in any case."""


LAG_LIMITS = {
    Phase.IDLE: LagLimits(0.5, 120),
    Phase.RECEIVING_HEADERS: LagLimits(0.5, 60),
    Phase.RECEIVING_BODY: LagLimits(STALL_SECONDS, 60),
    Phase.PROCESSING: LagLimits(inf, inf),
    Phase.SENDING: LagLimits(STALL_SECONDS, 120),
}
TRANSFER_PHASES = (Phase.RECEIVING_BODY, Phase.SENDING)


class ProgressClock:
    """Measures how far a transfer lags behind `MIN_BYTES_PER_SECOND`. A fast start earns no credit for later."""

    def __init__(self) -> None:
        self._on_schedule_until = time.monotonic()

    @property
    def lag_seconds(self) -> float:
        return time.monotonic() - self._on_schedule_until

    def record_bytes(self, byte_count: int) -> None:
        self._on_schedule_until = min(time.monotonic(), self._on_schedule_until + byte_count / MIN_BYTES_PER_SECOND)


class ConnectionState(NamedTuple):
    client_key: str
    phase: Phase
    lag_seconds: float

    @property
    def has_timed_out(self) -> bool:
        return self.lag_seconds > LAG_LIMITS[self.phase].timeout_seconds


def select_connection_to_evict(states: Sequence[ConnectionState]) -> int | None:
    """Return the index of the connection to close, or None if all are in legitimate use.

    One without a request goes first, then one of the client with most connections, then the one that lags most.
    """
    connection_counts = Counter(state.client_key for state in states)
    transfer_counts = Counter(state.client_key for state in states if state.phase in TRANSFER_PHASES)

    def is_evictable(state: ConnectionState) -> bool:
        exceeds_share = state.phase in TRANSFER_PHASES and transfer_counts[state.client_key] > MAX_TRANSFERS_PER_CLIENT
        return exceeds_share or state.lag_seconds > LAG_LIMITS[state.phase].eviction_seconds

    def get_priority(index: int) -> tuple[bool, int, float]:
        state = states[index]
        return state.phase not in TRANSFER_PHASES, connection_counts[state.client_key], state.lag_seconds

    return max((index for index, state in enumerate(states) if is_evictable(state)), key=get_priority, default=None)


def raise_open_file_limit() -> int:
    """Raise the soft limit towards `TARGET_OPEN_FILE_LIMIT`, and return the lower of the two."""
    if sys.platform == "win32":
        return TARGET_OPEN_FILE_LIMIT
    import resource

    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    is_unlimited = hard_limit == resource.RLIM_INFINITY
    file_limit = TARGET_OPEN_FILE_LIMIT if is_unlimited else min(hard_limit, TARGET_OPEN_FILE_LIMIT)
    if soft_limit != resource.RLIM_INFINITY and soft_limit < file_limit:
        resource.setrlimit(resource.RLIMIT_NOFILE, (file_limit, hard_limit))
    return file_limit


def compute_connection_limit(open_file_limit: int) -> int:
    connection_count = (open_file_limit - RESERVED_FILE_COUNT) // FILES_PER_CONNECTION
    return max(MIN_CONNECTIONS, min(connection_count, MAX_CONNECTIONS))
