"""Leader election among a site's servers, by file lock.

Only the leader runs background jobs. The others keep trying the lock, and one takes over when the leader exits.
"""

import os
from contextlib import suppress
from datetime import UTC, datetime

from filelock import BaseFileLock, FileLock, Timeout
from pydantic import BaseModel

from models.atomic_write import write_atomically
from models.errors import DiskFullError, ModelError
from models.inference.device import resolve_device
from search.paths import SitePaths
from search.settings import Settings


class LeaderInfo(BaseModel):
    """The leader's description of itself, in `server.json` and in `nearwear status --json`."""

    pid: int
    since: datetime
    device: str | None
    """None if the configured device is unavailable."""


class LeaderLock:
    """A non-blocking lock that any thread of its holder may release."""

    def __init__(self, paths: SitePaths, settings: Settings) -> None:
        self.file_lock: BaseFileLock = FileLock(paths.server_lock, blocking=False, thread_local=False)
        self._info_path = paths.server_info_file
        self._settings = settings

    @property
    def is_held(self) -> bool:
        """Whether this instance holds the lock."""
        return self.file_lock.is_locked

    def try_acquire(self) -> bool:
        """Become the leader and publish a `LeaderInfo`. Return False if another process is the leader."""
        try:
            self.file_lock.acquire()
        except Timeout:
            return False
        self._info_path.unlink(missing_ok=True)
        with suppress(DiskFullError), write_atomically(self._info_path) as temporary_path:
            leader = LeaderInfo(pid=os.getpid(), since=datetime.now(UTC), device=self._detect_device())
            temporary_path.write_text(leader.model_dump_json())
        return True

    def release(self) -> None:
        self.file_lock.release()

    def get_leader(self) -> LeaderInfo | None:
        """Return the current leader, if any. The lock decides, because a killed server leaves `server.json` behind."""
        with suppress(Timeout), self.file_lock:
            return None
        with suppress(FileNotFoundError):
            return LeaderInfo.model_validate_json(self._info_path.read_bytes())
        return None

    def _detect_device(self) -> str | None:
        with suppress(ModelError):
            return resolve_device(self._settings.device)
        return None
