"""The layout of a site's home directory. Existing sites and backups depend on these file names."""

from collections.abc import Iterator
from pathlib import Path

DATABASE_FILE_NAME = "catalogue.db"
RESTORE_DIRECTORY_PREFIX = "restore."
_FEED_FILE_NAME = "feed"

FileSignature = tuple[int, ...]
"""A file's inode, change time and size. Empty if the file does not exist."""


def get_file_signature(path: Path) -> FileSignature:
    try:
        file_status = path.stat()
    except FileNotFoundError:
        return ()
    return file_status.st_ino, file_status.st_ctime_ns, file_status.st_size


class JobPaths:
    """The files of one background import job."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.feed_file = directory / _FEED_FILE_NAME
        self.issues_file = directory / "problems.csv"
        self.progress_file = directory / "progress.json"
        self.lock = directory / "lock"


class SitePaths:
    """Every path in a site's home directory. Constructing it does not touch the file system."""

    def __init__(self, home: Path) -> None:
        self.home = home

        self.database_file = home / DATABASE_FILE_NAME
        self.write_ahead_log_file = home / f"{DATABASE_FILE_NAME}-wal"
        self.encoder_file = home / "encoder.txt"
        self.index_file = home / "index.safetensors"
        self.refit_marker_file = home / "index.refit"
        """Exists while the index may hold features of a deleted retailer's images."""
        self.inventory_cache_file = home / "shelves.npz"
        self.secret_key_file = home / "secret.key"
        self.server_info_file = home / "server.json"
        self.geocoder_timestamp_file = home / "geocoder.asked"

        self.images_directory = home / "pictures"
        self.thumbnails_directory = home / "thumbnails"
        self.jobs_directory = home / "imports"
        self.upload_buffer_directory = home

        # Only a demo site has these two.
        self.demo_source_directory = home / "source"
        self.demo_feeds_directory = home / "feeds"

        self.backup_lock = home / "backup.lock"
        self.build_lock = home / "build.lock"
        self.event_counts_lock = home / "counts.lock"
        self.geocoder_lock = home / "geocoder.lock"
        self.images_lock = home / "pictures.lock"
        self.journal_lock = home / "journal.lock"
        self.migration_lock = home / "migration.lock"
        self.secret_key_lock = home / "secret.lock"
        self.server_lock = home / "server.lock"

    def get_job_paths(self, job_id: str) -> JobPaths:
        return JobPaths(self.jobs_directory / job_id)

    def get_demo_paths(self, name: str) -> "SitePaths":
        """Return the paths of the demo site `name`, whose home is nested in this one."""
        return SitePaths(self.home / "demo" / name)

    def get_index_signature(self) -> FileSignature:
        """Return a value that changes whenever the index file does."""
        return get_file_signature(self.index_file)

    def list_uploaded_job_ids(self) -> list[str]:
        """Return the ids of the jobs whose feed file is on disk."""
        return [feed_file.parent.name for feed_file in self.jobs_directory.glob(f"*/{_FEED_FILE_NAME}")]

    def find_temporary_files(self, suffix: str) -> Iterator[Path]:
        """Yield the files that end in `suffix`, from every directory in which the site writes files atomically."""
        yield from filter(Path.is_file, self.home.glob(f"*{suffix}"))
        for directory in (self.jobs_directory, self.images_directory, self.thumbnails_directory):
            yield from filter(Path.is_file, directory.glob(f"*/*{suffix}"))

    def find_restore_directories(self, suffix: str) -> Iterator[Path]:
        """Yield the temporary directories, ending in `suffix`, into which backups were unpacked."""
        return self.home.glob(f"{RESTORE_DIRECTORY_PREFIX}*{suffix}")
