"""The order of sizes, and the choices of a size filter."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from search.sizes.parsing import parse_size, split_size_list
from search.sizes.size import Scale, Size, SizeSpan

MAX_REPEATED_X_COUNT = 2
"""XXL is written out, and larger sizes with a digit: 3XL."""
FRACTION_BY_DECIMALS = {".33": "⅓", ".67": "⅔"}

SizeSortKey = tuple[Scale, float, float, int, str]


def get_size_sort_key(label: str | None) -> SizeSortKey:
    """Return a key that orders labels by scale, and then from small to large."""
    span = next(iter(parse_size(label).covered), SizeSpan(Scale.UNRECOGNIZED))
    if span.text and not span.text.strip("0"):  # 00 and 000 come before 0.
        return Scale.NUMBER, -len(span.text), 0, 0, ""
    return span.scale, min(span.values, default=0), max(span.values, default=0), span.length or 0, label or ""


def list_size_choices(sizes: Iterable[Size]) -> list[str]:
    """Return each size that `sizes` name once, in order, as a text that a size filter accepts.

    A number is listed with its system only where the same number occurs in several.
    """
    systems_by_choice: dict[str, set[str | None]] = defaultdict(set)
    unrecognized_labels: dict[str, str] = {}
    for size in sizes:
        for span in size.covered:
            for choice in _iter_choices(span, size):
                systems_by_choice[choice].add(span.system)
        for label in split_size_list(size.label):
            if text := parse_size(label).covered[0].text:
                unrecognized_labels.setdefault(text, label)

    choices = list(unrecognized_labels.values())
    for choice, systems in systems_by_choice.items():
        stated_systems = systems - {None}
        choices += [f"{system} {choice}" for system in stated_systems] if len(stated_systems) > 1 else [choice]
    return sorted(choices, key=get_size_sort_key)


def _iter_choices(span: SizeSpan, size: Size) -> Iterator[str]:
    values = sorted(span.values)
    match span.scale:
        case Scale.LETTER:
            yield from map(_format_letter_size, values)
        case Scale.NUMBER:
            # Of a range, only the ends: 36-40 would otherwise add 37 and 39 to a list of dress sizes.
            is_range = len(values) > 2 and values[-1] - values[0] < len(values)
            yield from map(_format_number, (values[0], values[-1]) if is_range else values)
        case Scale.WAIST if not any(span.values < other.values for other in size.covered):
            yield f"W{values[0]:g}" + (f" L{span.length}" if span.length else "")
        case Scale.MONTHS | Scale.YEARS:
            ages = "-".join(f"{age:g}" for age in sorted({values[0], values[-1]}))
            yield ages + ("M" if span.scale == Scale.MONTHS else "Y")
        case Scale.ONE_SIZE:
            yield "One size"


def _format_letter_size(steps: float) -> str:
    if not steps:
        return "M"
    extra_count = int(abs(steps)) - 1
    prefix = "X" * extra_count if extra_count <= MAX_REPEATED_X_COUNT else f"{extra_count}X"
    return prefix + ("L" if steps > 0 else "S")


def _format_number(value: float) -> str:
    text = f"{value:g}"
    return text[:-3] + fraction if (fraction := FRACTION_BY_DECIMALS.get(text[-3:])) else text
