"""All of a log that is too large to hold, in a few numbers."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from viewer.model.recording import Source
from viewer.model.snapshot import Severity
from viewer.model.timeline import Span


class Activity(NamedTuple):
    """Estimated counts, in equal bins over the span."""

    span: Span
    records: tuple[int, ...]
    failures: tuple[int, ...]  # errors, conflicts and rejections


class Headline(NamedTuple):
    """A top-level finding of the whole log."""

    kind: str
    subject: str
    severity: Severity
    words: str  # masked
    stretch: int  # that shows it best
    spans: tuple[Span, ...]  # in which it or a repeat was found


class Unfinished(NamedTuple):
    """The source that is being read."""

    name: str  # masked
    read_until: int


@dataclass(frozen=True)
class Overview:
    """While the log is being read, there is only its activity so far."""

    activity: Activity
    stretches: tuple[Span, ...] = ()
    plan: Path | None = None  # the scratch file from which any process can open a stretch
    sources: tuple[Source, ...] = ()  # with their records in the whole log
    headlines: tuple[Headline, ...] = ()  # the worst first
    surveyed: int = 0  # stretches that the headlines cover, from the first
    unfinished: Unfinished | None = None  # after its time, the activity lacks its records

    def stretch_at(self, time: int) -> int:
        return sum(span.end <= time for span in self.stretches[:-1])
