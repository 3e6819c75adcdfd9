"""The result of reading a message as consent."""

from dataclasses import dataclass
from typing import Literal

Label = Literal["grant", "revoke", "approve", "deny", "none"]


@dataclass(frozen=True)
class Consent:
    # As if a request were pending.
    label: Label = "none"
    # The mode that an unclear phrase may have meant, to offer as one click.
    offer: Literal["", "yolo", "safe"] = ""
    # The user's own words that decided it.
    words: str = ""
    # What is left for the model to do, if the message says more than the label. For a denial, its reason.
    task: str = ""
    # How long a grant lasts.
    seconds: float | None = None
    for_task: bool = False
    # What is wrong with a slash command, such as `/yolo 0m`, which then changes nothing.
    problem: str = ""
