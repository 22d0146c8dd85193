"""Command-line parameters that several scripts take."""

from pathlib import Path

import click

EXISTING_DIRECTORY = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)

data_directory_argument = click.argument("data_directory", type=EXISTING_DIRECTORY)
work_directory_option = click.option(
    "--work-directory",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="Directory for intermediate results, which later runs reuse.",
)
