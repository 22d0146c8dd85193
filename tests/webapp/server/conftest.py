import pytest

from webapp.server import connections


class ManualClock:
    def __init__(self):
        self._seconds = 0.0

    def monotonic(self):
        return self._seconds

    def advance(self, seconds):
        self._seconds += seconds


@pytest.fixture
def clock(monkeypatch):
    """The time by which the progress of connections and bodies is measured."""
    manual_clock = ManualClock()
    monkeypatch.setattr(connections, "time", manual_clock)
    return manual_clock
