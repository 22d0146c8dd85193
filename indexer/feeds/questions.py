"""What a feed leaves open, and only its retailer can settle."""

from typing import Literal, NamedTuple

QuestionTopic = Literal["currency", "option", "shelf_store"]


class Question(NamedTuple):
    topic: QuestionTopic
    subject: str = ""
    """A currency sign, empty for amounts without one, or an option's name."""
    samples: tuple[str, ...] = ()
    """Values from the file that show what is being asked."""
