"""One installation: its settings, and the resources in its home directory."""

import secrets
from datetime import timedelta
from functools import cached_property

from filelock import FileLock

from models.atomic_write import write_atomically
from search.catalogue.database import Database
from search.catalogue.images import ImageStore
from search.paths import SitePaths
from search.settings import Settings

SECRET_KEY_BYTES = 32


class Site:
    """Ties the settings to the site's paths, image store, database and secret key. The last two open lazily."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.paths = SitePaths(settings.home)
        self.image_store = ImageStore(self.paths)

    @property
    def exists(self) -> bool:
        """Whether the site has been created. Check this before accessing `database`, which creates it."""
        if self.settings.database_url:
            return self.paths.home.is_dir()
        return self.paths.database_file.exists()

    @cached_property
    def database(self) -> Database:
        max_stock_age = timedelta(days=self.settings.stale_days)
        return Database(self.paths, self.settings.database_url, max_stock_age)

    @cached_property
    def secret_key(self) -> str:
        """The key that signs cookies and tokens, generated on first use in a file that only its owner can read."""
        key_file = self.paths.secret_key_file
        with FileLock(self.paths.secret_key_lock):
            if not key_file.exists() or not key_file.read_text().strip():
                with write_atomically(key_file) as temporary_path:
                    temporary_path.touch(0o600)
                    temporary_path.write_text(secrets.token_hex(SECRET_KEY_BYTES))
            return key_file.read_text().strip()
