"""What a table shows, apart from any widget. Cells are functions, so only those on screen are ever made."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import ClassVar

import numpy as np

from viewer.model.arrays import distinct_rows, lookup
from viewer.model.items import Item, Rows
from viewer.model.strings import Strings
from viewer.model.table import NONE, Array
from viewer.model.timeline import Span, Timeline
from viewer.model.units import format_duration, format_time
from viewer.report.excerpt import Excerpt
from viewer.report.wording import brief_moment, is_of_several_days, name_logs


class Style(Enum):
    TEXT = auto()
    NUMBER = auto()
    NAME = auto()  # cut in the middle, since its end tells most
    CODE = auto()
    WRAPPED = auto()  # on two lines


@dataclass(frozen=True)
class Column:
    title: str
    text: Callable[[int], str]
    key: Callable[[], Array] | None  # what every row sorts by
    width: int = 0  # in digits; 0 shares out the room that is left
    style: Style = Style.TEXT
    tip: Callable[[int], str] | None = None  # where it says more than the cell
    tone: Callable[[int], str] | None = None  # the name of a colour of the theme


@dataclass(frozen=True, eq=False)
class Sheet:
    columns: list[Column]
    rows: Array  # those to show, in their natural order
    summary: str
    if_empty: str
    item: Callable[[int], Item | None]  # what choosing a row selects
    related: Callable[[Item], Array]  # the rows that stand for an item or belong to it
    focus: Callable[[int], Rows] | None = None  # what choosing a row highlights

    def sorted_rows(self, column: int, descending: bool) -> Array:
        key = self.columns[column].key if 0 <= column < len(self.columns) else None
        if key is None:
            return self.rows
        values = key()[self.rows].astype(np.int64)
        return self.rows[np.argsort(-values if descending else values, kind="stable")]


class Sheets:
    """Makes one table's sheets for one timeline, in a thread, and keeps what they have in common."""

    title: ClassVar[str]
    variants: ClassVar[tuple[str, ...]] = ()

    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline

    def first_variant(self) -> int:
        """The variant to show until the user picks one."""
        return 0

    def sheet(self, excerpt: Excerpt, variant: int) -> Sheet:
        raise NotImplementedError


def nothing_here(excerpt: Excerpt, plural: str) -> str:
    if excerpt.shown is not None:
        return f"No {plural} match the filter" + " in this time range" * (excerpt.span is not None)
    return f"No {plural} in this time range" if excerpt.span else f"No {plural} in {name_logs(excerpt.timeline)}"


def time_column(title: str, times: Array, period: Span, is_rough: Array | None = None) -> Column:
    """With dates, if the `period` of the logs has several."""
    dated = is_of_several_days(period)

    def rough(row: int) -> bool:
        return is_rough is not None and bool(is_rough[row])

    def text(row: int) -> str:
        return "" if times[row] == NONE else brief_moment(times[row], dated=dated, is_rough=rough(row))

    def tip(row: int) -> str:
        return text(row) if times[row] == NONE or rough(row) else format_time(times[row])

    return Column(title, text, lambda: times, 17 if dated else 11, tip=tip, tone=lambda _: "muted")


def count_column(title: str, counts: Array, tone: str = "text") -> Column:
    return Column(
        title,
        lambda row: "unknown" if counts[row] == NONE else f"{counts[row]:,}",
        lambda: counts,
        8 if (counts == NONE).any() else 6,
        Style.NUMBER,
        tone=lambda row: tone if counts[row] > 0 else "muted",
    )


def duration_column(title: str, durations: Array) -> Column:
    return Column(
        title,
        lambda row: "" if durations[row] == NONE else format_duration(durations[row]),
        lambda: durations,
        7,
        Style.NUMBER,
    )


def text_column(title: str, strings: Strings, ids: Array, width: int = 0) -> Column:
    return Column(title, lambda row: strings[ids[row]], lambda: alphabetical(strings, ids), width, Style.NAME)


def object_column(timeline: Timeline, objects: Array, width: int = 0) -> Column:
    def key() -> Array:
        names = timeline.objects.name, timeline.objects.namespace
        order = np.lexsort([alphabetical(timeline.strings, column) for column in names])
        return lookup(np.argsort(order), objects)

    def worded(words: Callable[[int], str]) -> Callable[[int], str]:
        return lambda row: "" if objects[row] == NONE else words(objects[row])

    return Column("Object", worded(timeline.object_path), key, width, Style.NAME, worded(timeline.object_label))


def kind_column(timeline: Timeline, objects: Array, otherwise: Array | int = 0) -> Column:
    kinds = np.where(objects == NONE, otherwise, lookup(timeline.objects.kind, objects))
    return replace(text_column("Kind", timeline.strings, kinds), tone=lambda _: "muted")


def alphabetical(strings: Strings, ids: Array) -> Array:
    """For each cell of a text column, the place of its text in alphabetical order."""
    present = distinct_rows(ids)
    texts = [text.lower() for text in strings.texts(present)]
    places = np.zeros(len(strings), np.int32)
    places[present[sorted(range(len(texts)), key=texts.__getitem__)]] = np.arange(len(texts))
    return places.take(ids)
