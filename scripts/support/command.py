"""Runs the installed `nearwear` command as a subprocess, against an isolated site."""

import os
import subprocess
import sys
from pathlib import Path

NEARWEAR_EXECUTABLE = Path(sys.executable).with_name("nearwear")


def build_environment(home: Path) -> dict[str, str]:
    """Return environment variables that select the site in `home` and its own SQLite database."""
    return {**os.environ, "NEARWEAR_HOME": str(home), "NEARWEAR_DATABASE_URL": ""}


def run_nearwear(home: Path, *arguments: object) -> str:
    """Run a command on the site in `home` and return its standard output. Raise if the exit status is not 0."""
    command = [str(argument) for argument in (NEARWEAR_EXECUTABLE, *arguments)]
    return subprocess.run(command, env=build_environment(home), stdout=subprocess.PIPE, text=True, check=True).stdout
