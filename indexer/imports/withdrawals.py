"""The thresholds above which a full import's withdrawals may be a mistake, and so require confirmation."""

MASS_WITHDRAWAL_COUNT = 10
MASS_WITHDRAWAL_FRACTION = 0.3
MAJORITY_WITHDRAWAL_COUNT = 5


def is_mass_withdrawal(withdrawn_count: int, listed_count: int) -> bool:
    """Return whether a large catalogue loses more than it does in ordinary turnover."""
    return withdrawn_count >= MASS_WITHDRAWAL_COUNT and withdrawn_count > MASS_WITHDRAWAL_FRACTION * listed_count


def is_majority_withdrawal(withdrawn_count: int, listed_count: int) -> bool:
    """Return whether a catalogue of any size loses several records that are most of it."""
    return withdrawn_count >= MAJORITY_WITHDRAWAL_COUNT and 2 * withdrawn_count > listed_count


def describe_withdrawal(withdrawn_count: int, listed_count: int) -> str:
    return f"would withdraw {withdrawn_count:,} of the {listed_count:,} that are listed now"
