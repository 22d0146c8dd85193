"""Install the web, download and model-loading dependencies at their declared lower bounds into TARGET_DIRECTORY.

`make test-lowest` runs tests on them, to check that the bounds in pyproject.toml are true.
"""

import subprocess
import sys
import tomllib
from pathlib import Path

import click
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

CHECKOUT = Path(__file__).parents[1]
WEB_PACKAGES = (
    "apiflask",
    "flask",
    "flask-compress",
    "flask-login",
    "flask-swagger-ui",
    "flask-wtf",
    "itsdangerous",
    "jinja2",
    "limits",
    "prometheus-client",
    "pydantic",
    "pydantic-settings",
    "waitress",
    "werkzeug",
    "xstatic-leaflet",
)
DOWNLOAD_PACKAGES = ("requests", "requests-hardened", "urllib3")
MODEL_LOADING_PACKAGES = ("huggingface-hub", "tokenizers", "transformers")
LOWERED_PACKAGES = (*WEB_PACKAGES, *DOWNLOAD_PACKAGES, *MODEL_LOADING_PACKAGES)
UNPINNED_PACKAGES = ("packaging", "pydantic-core")
"""The lowered packages need older versions of these than constraints.txt has."""


@click.command(help=__doc__)
@click.argument("target_directory", type=click.Path(file_okay=False, path_type=Path))
def main(target_directory: Path) -> None:
    lower_bounds = read_lower_bounds()
    requirements = [f"{name}=={lower_bounds[name]}" for name in LOWERED_PACKAGES]
    target_directory.mkdir(parents=True)
    constraints_path = target_directory / "constraints.txt"
    constraints_path.write_text("\n".join(read_remaining_pins()))
    options = ["--quiet", "--no-compile", "--no-warn-conflicts", f"--constraint={constraints_path}"]
    command = [sys.executable, "-m", "pip", "install", *options, f"--target={target_directory}", *requirements]
    sys.exit(subprocess.run(command).returncode)


def read_lower_bounds() -> dict[str, str]:
    """Return the version after `>=` of each required dependency, by package name."""
    dependencies = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    return {
        requirement.name: specifier.version
        for requirement in map(Requirement, dependencies)
        for specifier in requirement.specifier
        if specifier.operator == ">="
    }


def read_remaining_pins() -> list[str]:
    """Return the pins of the other packages, so that a new release of one can't change the result."""
    pins = (CHECKOUT / "constraints.txt").read_text().split()
    return [pin for pin in pins if canonicalize_name(Requirement(pin).name) not in LOWERED_PACKAGES + UNPINNED_PACKAGES]


if __name__ == "__main__":
    main()
