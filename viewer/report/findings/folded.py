"""What a finding says of those that are folded under it. Each sentence is empty if there are none."""

from collections.abc import Sequence

from viewer.model.legible import listed
from viewer.model.units import counted


def describe_repeats(subjects: Sequence[str]) -> str:
    return f"Also seen for {listed(subjects)}." if subjects else ""


def describe_effects(effects: Sequence[tuple[str, int]]) -> str:
    """For each kind of symptom: the words for one, and how many there are."""
    parts = [words + f" (and {count - 1:,} more like it)" * (count > 1) for words, count in effects]
    return f"Probable effect{'s' * (len(parts) > 1)}: {'; '.join(parts)}." if parts else ""


def describe_unrelated(count: int) -> str:
    return f"To keep the list short, it also holds {counted(count, 'unrelated finding')}." if count else ""
