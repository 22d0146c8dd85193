"""The `import` and `build` commands. Each imports its dependencies when it runs, so that `--help` is instant."""

import atexit
import gc
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from indexer.console import configure_logging
from models.errors import NearwearError

if TYPE_CHECKING:
    from indexer.feeds.questions import Question
    from indexer.imports.summary import ImportSummary
    from search.site import Site

DEFAULT_RETAILER_NAME = "My shop"
GC_THRESHOLD = 100_000
OPTION_ROLES = {"size": "size", "colour": "colour", "color": "colour", "": ""}


class CommandGroup(click.Group):
    """A group that reports user-correctable errors as one line with exit status 1, without a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        configure_logging()
        # Garbage collection while libraries are imported, and again at exit, takes a fifth of a short command's time.
        gc.set_threshold(GC_THRESHOLD)
        atexit.register(gc.freeze)
        try:
            return super().invoke(ctx)
        except NearwearError as error:
            raise click.ClickException(error.describe_for_operator()) from error
        except BrokenPipeError:
            raise
        except OSError as error:
            prefix = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{prefix}{error.strerror or error}.") from error


def open_site(*, allow_new: bool = False) -> "Site":
    """Return the configured site, which must exist unless `allow_new` is set.

    Only commands that populate a site allow a new one, so that a mistyped home is not mistaken for an empty site.
    """
    from search.settings import Settings
    from search.site import Site

    site = Site(Settings.from_environment())
    if not (allow_new or site.exists):
        raise NearwearError(
            f"There is no site in {site.paths.home}, so no images and no index yet. "
            "Check NEARWEAR_HOME, or create a site with `nearwear build PHOTO_DIRECTORY`.",
            code="site_not_found",
        )
    return site


def _create_temporary_site(site: "Site") -> "Site":
    """Return a site with the same settings, in a home directory that is deleted when the command ends."""
    from tempfile import TemporaryDirectory

    from search.site import Site

    home = click.get_current_context().with_resource(TemporaryDirectory(ignore_cleanup_errors=True))
    return Site(site.settings.model_copy(update={"home": Path(home)}))


def _parse_assignments(_context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    """Parse the values of a repeatable NAME=VALUE option."""
    assignments = {}
    for assignment in values:
        name, separator, value = assignment.partition("=")
        if not separator:
            raise click.BadParameter(f"expected {option.metavar}, got {assignment!r}")
        assignments[name.strip()] = value.strip()
    return assignments


def _parse_currencies(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    """Return the currency code for each sign in the values of `--currency`. A bare code has the sign ""."""
    from babel.numbers import is_currency

    codes_by_sign = {}
    for value in values:
        sign, _, code = value.rpartition("=")
        if not is_currency(code.strip().upper()):
            raise click.BadParameter(f"expected a three-letter code such as EUR, got {code!r}")
        codes_by_sign[sign.strip()] = code.strip().upper()
    return codes_by_sign


def _parse_option_roles(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    roles = _parse_assignments(context, option, values)
    for role in roles.values():
        if role.lower() not in OPTION_ROLES:
            raise click.BadParameter(f"expected the role size, colour or nothing, got {role!r}")
    return {name: OPTION_ROLES[role.lower()] for name, role in roles.items()}


@click.command("import")
@click.argument("kind", type=click.Choice(["stores", "products", "stock"]))
@click.argument("source", type=click.Path(exists=True, path_type=Path))
@click.option("--retailer", "retailer_name", required=True, help="Whose file it is. An unknown retailer is created.")
@click.option("--full", is_flag=True, help="The file is the whole list: withdraw what it leaves out.")
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
@click.option("--yes", "confirmed", is_flag=True, help="Import it even if it withdraws or overwrites much.")
@click.option(
    "--column",
    "columns",
    metavar="NAME=HEADER",
    multiple=True,
    callback=_parse_assignments,
    help="Take a column from a header.",
)
@click.option(
    "--location",
    "locations",
    metavar="NAME=CODE",
    multiple=True,
    callback=_parse_assignments,
    help="A location's store.",
)
@click.option(
    "--currency",
    "currencies",
    metavar="[SIGN=]CODE",
    multiple=True,
    callback=_parse_currencies,
    help="The currency of prices that name none, or of a sign: kr=SEK.",
)
@click.option(
    "--option",
    "option_roles",
    metavar="NAME=ROLE",
    multiple=True,
    callback=_parse_option_roles,
    help="An option's role: size, colour, or nothing for neither.",
)
@click.option(
    "--shelf-store",
    "shelf_store_code",
    metavar="CODE",
    help="The store whose shelf stock a products file states, or '' for none.",
)
@click.option("--encoding", metavar="NAME", help="The encoding of a file that isn't Unicode, such as windows-1250.")
def import_command(kind: str, source: Path, currencies: dict[str, str], **option_fields: Any) -> None:
    """Import stores, products or stock.

    SOURCE is a table, a workbook, an XML feed, a retailer's export or, for products, a directory or zip of photos.
    Import stock last. Good rows go in even if others are refused; the exit status is then 1. Columns, locations,
    currencies, options and the shelf store are remembered.
    """
    from indexer.feeds.errors import UnmappedColumnsError, UnmatchedLocationsError
    from indexer.imports.dispatch import import_source
    from indexer.imports.options import ImportOptions
    from indexer.imports.transaction import ConfirmationRequiredError
    from indexer.jobs.cleanup import delete_unreferenced_images

    default_currency = currencies.pop("", None)
    options = ImportOptions(currency=default_currency, sign_currencies=currencies, **option_fields)
    site = open_site(allow_new=True)
    if options.dry_run and not site.exists:  # A dry run must not create the site.
        site = _create_temporary_site(site)
    try:
        summary = import_source(site, kind, source, options)
    except ConfirmationRequiredError as error:
        _print_rejected_rows(error.summary)
        _print_questions(error.summary)
        raise click.ClickException(f"{error} To import it anyway, add --yes.") from error
    except UnmappedColumnsError as error:
        raise click.ClickException(f"{error} Map your own headers with --column NAME=HEADER.") from error
    except UnmatchedLocationsError as error:
        raise click.ClickException(f"{error} Use --location NAME=CODE, or NAME= to skip a location.") from error

    _print_import_summary(summary)
    _print_questions(summary)
    if not summary.dry_run:
        delete_unreferenced_images(site)  # A retailer may have been deleted while this import held the lock.
    if summary.new_image_count and not summary.dry_run:
        click.echo("A running server indexes the new pictures by itself. Without one, run `nearwear build`.")
    if summary.rejected:
        raise SystemExit(1)


@click.command("build")
@click.argument("source", type=click.Path(exists=True, path_type=Path), required=False)
@click.option(
    "--ray", "ray_address", metavar="ADDRESS", help="Analyse on this Ray cluster: its head's HOST:PORT, or auto."
)
def build_command(source: Path | None, ray_address: str | None) -> None:
    """Analyse new pictures and publish the index.

    SOURCE, a folder of photos or a products file, is first imported for the retailer "My shop".
    """
    from indexer.jobs.cleanup import delete_unreferenced_images

    site = open_site(allow_new=source is not None)
    if source is not None:
        from indexer.imports.dispatch import import_source
        from indexer.imports.options import ImportOptions

        _print_import_summary(import_source(site, "products", source, ImportOptions(DEFAULT_RETAILER_NAME)))
    build_and_report(site, ray_address)
    delete_unreferenced_images(site)  # A retailer may have been deleted while this build held the lock.


def build_and_report(site: "Site", ray_address: str | None = None) -> None:
    """Build the index, then print the skipped images and the summary."""
    from indexer.pipeline.build import build_index

    summary = build_index(site, ray_address)
    for issue in summary.skipped:
        click.echo(f"Skipped {issue}")
    click.echo(summary)


def _print_rejected_rows(summary: "ImportSummary") -> None:
    for issue in summary.rejected:
        click.echo(f"Refused {issue}")


def _print_questions(summary: "ImportSummary") -> None:
    from indexer.imports.open_questions import ASSUMED_ENCODING_NOTE

    for question in summary.questions:
        click.echo(_describe_question(question))
    if any(note.reason.startswith(ASSUMED_ENCODING_NOTE) for note in summary.notes):
        click.echo("To choose the encoding, add --encoding NAME, such as windows-1250.")


def _describe_question(question: "Question") -> str:
    """Return the question, with the option of `nearwear import` that answers it."""
    topic, subject, samples = question
    if topic == "currency":
        argument = shlex.quote(f"{subject}=CODE") if subject else "CODE"
        return f"Which currency is {', '.join(samples)} in? Answer with --currency {argument}."
    if topic == "option":
        size, colour, neither = (shlex.quote(f"{subject}={role}") for role in ("size", "colour", ""))
        return f"Is {subject} the size or the colour? Answer with --option {size}, {colour} or, for neither, {neither}."
    return "Is this stock on one store's shelf? Answer with --shelf-store CODE, or --shelf-store '' if it isn't."


def _print_import_summary(summary: "ImportSummary") -> None:
    _print_rejected_rows(summary)
    for note in summary.notes:
        click.echo(note)
    click.echo(summary)


main = CommandGroup(commands=[import_command, build_command], help="Fill the catalogue and build its index.")
