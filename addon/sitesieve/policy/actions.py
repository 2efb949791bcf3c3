"""What can be done with a request."""

from enum import StrEnum


class Action(StrEnum):
    ALLOW = "allow"
    WARN = "warn"
    BLOCK = "block"


STRICTNESS = {action: rank for rank, action in enumerate(Action)}
