"""`nearwear operator`, `nearwear password` and `nearwear retailers`."""

import click

from indexer.cli import open_site
from indexer.console import format_count

password_option = click.password_option(help="Asked for if it is left out, which keeps it out of your shell's history.")


@click.command("operator")
@click.argument("email")
@password_option
def operator_command(email: str, password: str) -> None:
    """Make an account that approves retailers and acts for them."""
    from webapp.services.accounts import create_account

    account = create_account(open_site(allow_new=True).database, email, password)
    click.echo(f"{account.email} is an operator. Log in at /login.")


@click.command("password")
@click.argument("email")
@password_option
def password_command(email: str, password: str) -> None:
    """Set a new password for any account, which ends its sessions and API keys."""
    from webapp.services.accounts import set_password

    account = set_password(open_site().database, email, password)
    click.echo(f"{account.email} has a new password. Its sessions and API keys have ended.")


@click.group("retailers")
def retailers_group() -> None:
    """List, approve, suspend and rename retailers, and manage their logins."""


@retailers_group.command("list")
def list_command() -> None:
    """Each retailer, with its standing and whether its stock is stale."""
    from webapp.services.retailers import list_retailers

    for retailer in list_retailers(open_site().database):
        fields = [
            retailer.approval_status,
            retailer.email or "no login",
            format_count(retailer.store_count, "store"),
            format_count(retailer.variant_count, "item"),
        ]
        if retailer.stale_store_count:
            fields.append(f"stale stock in {format_count(retailer.stale_store_count, 'store')}")
        click.echo(f"{retailer.name}: {', '.join(fields)}")


@retailers_group.command("approve")
@click.argument("name")
def approve_command(name: str) -> None:
    """Show a retailer to shoppers."""
    stored_name = _set_approval(name, approved=True)
    click.echo(f"Shoppers can now find {stored_name}.")


@retailers_group.command("suspend")
@click.argument("name")
def suspend_command(name: str) -> None:
    """Hide a retailer from shoppers, and stop its imports."""
    stored_name = _set_approval(name, approved=False)
    click.echo(f"{stored_name} is suspended.")


@retailers_group.command("login")
@click.argument("name")
@click.argument("email")
@password_option
def login_command(name: str, email: str, password: str) -> None:
    """Give a login to a retailer that `nearwear import` made."""
    from webapp.services.accounts import create_account
    from webapp.services.retailers import get_retailer_by_name

    database = open_site().database
    account = create_account(database, email, password, get_retailer_by_name(database, name))
    click.echo(f"{account.email} can log in at /login.")


@retailers_group.command("email")
@click.argument("name")
@click.argument("email")
def email_command(name: str, email: str) -> None:
    """Change a retailer's login address."""
    from webapp.services.accounts import get_retailer_account, set_email
    from webapp.services.retailers import get_retailer_by_name

    database = open_site().database
    retailer = get_retailer_by_name(database, name)
    account = set_email(database, get_retailer_account(database, retailer), email)
    click.echo(f"{retailer.name} now logs in as {account.email}.")


@retailers_group.command("revoke-keys")
@click.argument("name")
def revoke_keys_command(name: str) -> None:
    """Revoke all of a retailer's API keys."""
    from webapp.services.accounts import get_retailer_account, revoke_all_api_keys
    from webapp.services.retailers import get_retailer_by_name

    database = open_site().database
    retailer = get_retailer_by_name(database, name)
    key_count = revoke_all_api_keys(database, get_retailer_account(database, retailer))
    click.echo(f"Revoked {format_count(key_count, 'API key')} of {retailer.name}.")


@retailers_group.command("rename")
@click.argument("name")
@click.argument("new_name")
def rename_command(name: str, new_name: str) -> None:
    """Change the name that shoppers see. Links and commands with the old name go on working."""
    from pydantic import ValidationError

    from indexer.schemas import MAX_FIELD_LENGTH
    from webapp.services.retailers import RetailerSettingsRequest, get_retailer_by_name, update_retailer_settings

    try:
        request = RetailerSettingsRequest.model_validate({"name": new_name})
    except ValidationError:
        raise click.BadParameter(f"It must have 1 to {MAX_FIELD_LENGTH} characters.", param_hint="NEW_NAME") from None
    database = open_site().database
    retailer = get_retailer_by_name(database, name)
    click.echo(f"{retailer.name} is now {update_retailer_settings(database, retailer, request).name}.")


def _set_approval(retailer_name: str, *, approved: bool) -> str:
    """Approve or suspend a retailer, and return its name as stored."""
    from webapp.services.retailers import get_retailer_by_name, set_approval

    database = open_site().database
    return set_approval(database, get_retailer_by_name(database, retailer_name), approved=approved).name
