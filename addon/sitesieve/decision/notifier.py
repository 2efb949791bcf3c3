"""Telling open connections that the decisions on them may have changed."""

from collections.abc import Callable

type OnChange = Callable[[str | None], None]
"""Given the site that is affected, or None if any may be."""


class ChangeNotifier:
    def __init__(self) -> None:
        self.count = 0
        """Raised whenever a policy, review, grant, schedule or verdict changes."""
        self._subscribers: list[OnChange] = []

    def subscribe(self, on_change: OnChange) -> None:
        self._subscribers.append(on_change)

    def notify(self, site: str | None = None) -> None:
        self.count += 1
        for on_change in self._subscribers:
            on_change(site)
