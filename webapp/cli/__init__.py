"""The `nearwear` command. Each subcommand imports its dependencies when it runs, so that `--help` is instant."""

import click

from indexer.cli import CommandGroup, build_command, import_command
from webapp.cli.accounts import operator_command, password_command, retailers_group
from webapp.cli.describe import describe_command
from webapp.cli.evaluate import evaluate_command
from webapp.cli.maintenance import backup_command, prepare_command, restore_command, status_command
from webapp.cli.search import search_command
from webapp.cli.serve import demo_command, serve_command

COMMANDS = [
    demo_command,
    import_command,
    build_command,
    search_command,
    describe_command,
    evaluate_command,
    prepare_command,
    serve_command,
    status_command,
    backup_command,
    restore_command,
    operator_command,
    password_command,
    retailers_group,
]


@click.group(cls=CommandGroup, commands=COMMANDS)
@click.version_option(package_name="nearwear")
def main() -> None:
    """Photograph a garment, and see what is like it in shops nearby."""
