"""Every third-party package that the code imports is declared, so none arrives only through another package."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

CHECKOUT = Path(__file__).parents[1]
PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]
PRODUCT_EXTRAS = ("heic", "postgresql", "ray")
EXTRAS_BY_PACKAGE = {
    "models": PRODUCT_EXTRAS,
    "search": PRODUCT_EXTRAS,
    "indexer": PRODUCT_EXTRAS,
    "webapp": PRODUCT_EXTRAS,
    "scripts": (*PRODUCT_EXTRAS, "scripts", "peers"),
    "tests": (*PRODUCT_EXTRAS, "dev"),
}


def find_third_party_imports(package):
    modules = set()
    for path in (CHECKOUT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                modules.add(node.module)
    return {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - EXTRAS_BY_PACKAGE.keys()


@pytest.fixture(scope="module")
def distributions_by_module():
    """A module that is not installed is absent. It is then expected to have its distribution's name."""
    return packages_distributions() | {"qdrant_edge": ["qdrant-edge-py"]}


@pytest.mark.parametrize(("package", "extras"), EXTRAS_BY_PACKAGE.items(), ids=list(EXTRAS_BY_PACKAGE))
def test_imported_packages_are_declared(package, extras, distributions_by_module):
    requirements = PROJECT["dependencies"] + [
        line for name in extras for line in PROJECT["optional-dependencies"][name]
    ]
    declared = {canonicalize_name(Requirement(line).name) for line in requirements}
    if "faiss-cpu" in declared:
        declared.add("faiss-gpu")  # `make gpu` substitutes it.
    undeclared = {
        module
        for module in find_third_party_imports(package)
        if declared.isdisjoint(map(canonicalize_name, distributions_by_module.get(module, [module])))
    }
    assert undeclared == set()
