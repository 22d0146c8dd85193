"""In-memory request bodies, and the memory budget that the large ones share. Only the event loop's thread appends."""

import io
import re
from collections import Counter
from weakref import WeakSet

from webapp.server.connections import STALL_SECONDS, ProgressClock

SMALL_BODY_BYTES = 2**18
"""A body up to this size is always accepted, so that large uploads never lock out a form."""
BODY_BUDGET_BYTES = 512 * 2**20
"""The memory for all larger bodies together."""


class BodyBuffer:
    """A request body, in place of waitress's buffer.

    Bytes count against the budget as they arrive, so a Content-Length header reserves nothing. A body that has been
    discarded is still read from the socket, so that its client receives the 503.
    """

    def __init__(self, budget: "BodyBudget", client_key: str = "", declared_bytes: int = 0) -> None:
        self.client_key = client_key
        self.declared_bytes = declared_bytes
        self.progress = ProgressClock()
        self.is_complete = False
        self.is_discarded = False
        self._budget = budget
        self._file = io.BytesIO()
        self._received_bytes = 0

    def __len__(self) -> int:
        return self._received_bytes

    @property
    def holds_memory(self) -> bool:
        return not (self.is_discarded or self._file.closed)

    def append(self, data: bytes) -> None:
        self._received_bytes += len(data)
        self.progress.record_bytes(len(data))
        if self._received_bytes > SMALL_BODY_BYTES and not self.is_discarded:
            self._budget.charge_body(self)
        if not self.is_discarded:
            self._file.write(data)

    def discard(self) -> None:
        self._file = io.BytesIO()
        self.is_discarded = True

    def getfile(self) -> io.BytesIO:
        self._file.seek(0)
        return self._file

    def close(self) -> None:
        self._file.close()

    def may_contain_file(self) -> bool:
        return self._received_bytes > SMALL_BODY_BYTES or bool(re.search(rb"(?i)filename", self._file.getvalue()))

    def may_contain_field(self, name: str) -> bool:
        """Return whether a multipart or URL-encoded form seems to have a value for the field, without parsing it."""
        content = self._file.getvalue()
        if (start := content.find(b'name="%b"\r\n' % name.encode())) >= 0:
            value_start = content.find(b"\r\n\r\n", start) + 4
            return content[value_start : value_start + 1] != b"\r"
        return bool(re.search(rb"&%b=[^&]" % name.encode(), b"&" + content[:SMALL_BODY_BYTES]))


class BodyBudget:
    """Keeps the large bodies within `capacity_bytes`, by discarding those that would otherwise lock others out."""

    def __init__(self, capacity_bytes: int = BODY_BUDGET_BYTES) -> None:
        self._capacity_bytes = capacity_bytes
        self._bodies: WeakSet[BodyBuffer] = WeakSet()

    def charge_body(self, growing_body: BodyBuffer) -> None:
        """Count the body at its present size, and discard other bodies, or else this one, until the total fits."""
        self._bodies.add(growing_body)
        bodies = [body for body in self._bodies if body.holds_memory]
        while growing_body.holds_memory and sum(map(len, bodies)) > self._capacity_bytes:
            discarded_body = self._select_body_to_discard(bodies, growing_body)
            discarded_body.discard()
            bodies.remove(discarded_body)

    def _select_body_to_discard(self, bodies: list[BodyBuffer], growing_body: BodyBuffer) -> BodyBuffer:
        """Select an incomplete body that has stalled, exceeds its client's share or is larger than `growing_body`."""
        bytes_by_client: Counter[str] = Counter()
        for body in bodies:
            bytes_by_client[body.client_key] += len(body)
        required_bytes = max(growing_body.declared_bytes, len(growing_body))

        def is_stalled(body: BodyBuffer) -> bool:
            return body.progress.lag_seconds > STALL_SECONDS

        def exceeds_share(body: BodyBuffer) -> bool:
            is_other_client = body.client_key != growing_body.client_key
            return is_other_client and bytes_by_client[body.client_key] > self._capacity_bytes / 2

        candidates = [
            body
            for body in bodies
            if not body.is_complete and (is_stalled(body) or exceeds_share(body) or len(body) > required_bytes)
        ]
        return max(
            candidates,
            key=lambda body: (is_stalled(body), bytes_by_client[body.client_key], body.progress.lag_seconds),
            default=growing_body,
        )
