"""What a reader or writer skipped or changed, counted for the summary."""

from collections import Counter


class Notes:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def add(self, what: str, example: object, count: int = 1) -> None:
        """Count `what`, a plural phrase, and remember the first place where it happened."""
        if count:
            self._counts[what] += int(count)
            self._examples.setdefault(what, str(example))

    def lines(self) -> list[str]:
        return [f"{what}: {count:,} (first: {self._examples[what]})." for what, count in self._counts.items()]
