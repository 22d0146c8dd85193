"""An SQL function that converts a timestamp column to whole Unix seconds in the same way on every database."""

from typing import Any

from sqlalchemy import BigInteger, extract
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement


class UnixSeconds(FunctionElement[int]):
    """Truncates the fraction of a second."""

    type = BigInteger()
    inherit_cache = True


@compiles(UnixSeconds)
def _compile_default(element: UnixSeconds, compiler: SQLCompiler, **options: Any) -> str:
    (column,) = element.clauses
    return compiler.process(extract("epoch", column), **options)


@compiles(UnixSeconds, "postgresql")
def _compile_for_postgresql(element: UnixSeconds, compiler: SQLCompiler, **options: Any) -> str:
    # A cast alone would round. date_part returns a float, which is faster than the numeric from extract.
    return f"floor(date_part('epoch', {compiler.process(element.clauses, **options)}))"
