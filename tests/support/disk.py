"""Simulates a full disk."""

import resource
import sys
from contextlib import contextmanager

import pytest


@contextmanager
def limit_file_size(max_bytes):
    """Simulate a full disk: no file of this process can grow beyond `max_bytes`."""
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.MonkeyPatch.context() as patch:
        # Python 3.11 would keep a truncated .pyc file, which breaks later imports.
        patch.setattr(sys, "dont_write_bytecode", True)
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, hard_limit))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, (soft_limit, hard_limit))
