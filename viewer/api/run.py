"""Loading logs, and asking about them."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta, tzinfo
from os import PathLike
from pathlib import Path

import numpy as np

from viewer import pipeline
from viewer.api import values
from viewer.api.values import Cause, Conflict, Finding, Reconcile, Request
from viewer.findings.budgets import BudgetError, find_breaches, parse_budget, tallies_for
from viewer.model.inputs import Cut, InputError, Options
from viewer.model.snapshot import Snapshot
from viewer.model.table import NONE, Array
from viewer.model.units import EPOCH, MICROSECOND, YEARS
from viewer.queries.chains import chain_back
from viewer.queries.filter import FilterError, apply_filter
from viewer.report import Excerpt, ReportError, tables, write_reports
from viewer.report.findings import describe_breach, gate_refusals
from viewer.report.naming import NotFoundError, check_sources
from viewer.report.page import Page
from viewer.report.why import print_why
from viewer.report.wording import describe_trigger


class StormscopeError(Exception):
    """A job could not be done. The message says why, in a sentence."""


class Run:
    """The analysis of some logs. `load` makes one."""

    def __init__(self, snapshot: Snapshot, paths: list[Path]) -> None:
        self._snapshot, self._timeline, self._paths = snapshot, snapshot.timeline, paths

    def findings(self) -> list[Finding]:
        """Worst first, each followed by those folded under it."""
        return [values.finding_of(self._timeline, finding) for finding in self._snapshot.findings]

    def reconciles(self, filter: str = "") -> list[Reconcile]:
        excerpt = self._excerpt(filter)
        columns = tables.reconcile_columns(excerpt, excerpt.rows.reconciles)
        return values.values_of(Reconcile, columns | {"delay": columns["delay_seconds"]})

    def requests(self, filter: str = "") -> list[Request]:
        """In time order, with the writes that only a watch showed."""
        excerpt = self._excerpt(filter)
        return values.values_of(Request, tables.request_columns(excerpt, excerpt.operations))

    def conflicts(self, filter: str = "") -> list[Conflict]:
        excerpt = self._excerpt(filter)
        return values.values_of(Conflict, tables.conflict_columns(excerpt, excerpt.rows.conflicts))

    def causes(self, reconcile_id: str) -> list[Cause]:
        """All that may have woken a reconcile, the likeliest first."""
        row = self._reconcile_row(reconcile_id)
        return self._causes(
            np.arange(*np.searchsorted(self._timeline.triggers.reconcile, np.array([row, row + 1], np.int32)))
        )

    def chain(self, reconcile_id: str) -> list[Cause]:
        """The likeliest cause of a reconcile, then that of the reconcile behind it, and so on to the root."""
        steps = chain_back(self._timeline, self._reconcile_row(reconcile_id))
        return self._causes(np.array([step.trigger for step in steps if step.trigger != NONE], np.int64))

    def why(self, what: str) -> str:
        """What `stormscope why` prints."""
        page = Page()
        with _as_one_error():
            print_why(page, self._snapshot, what)
        return str(page)

    def over_budget(self, *budgets: str) -> list[str]:
        """A sentence for each budget, such as `conflicts-per-object=5`, that the run exceeds."""
        if refusals := gate_refusals(self._timeline):
            raise StormscopeError(" ".join(refusals))
        with _as_one_error():
            limits = list(map(parse_budget, budgets))
            return list(map(describe_breach, find_breaches(tallies_for(self._timeline, limits), limits)))

    def write(self, folder: str | PathLike[str]) -> list[Path]:
        """Write the files of `stormscope report --no-images`."""
        with _as_one_error():
            return write_reports(self._snapshot, Path(folder), {}, inputs=self._paths)

    def _causes(self, triggers: Array) -> list[Cause]:
        description = tables.Column(triggers, lambda trigger: describe_trigger(self._timeline, trigger))
        columns = tables.trigger_columns(Excerpt(self._snapshot), triggers)
        return values.values_of(Cause, columns | {"description": description})

    def _excerpt(self, filter_text: str) -> Excerpt:
        with _as_one_error():
            return Excerpt(self._snapshot, apply_filter(self._timeline, filter_text) if filter_text else None)

    def _reconcile_row(self, reconcile_id: str) -> int:
        rows = np.flatnonzero(self._timeline.reconciles.id == self._timeline.strings.find(reconcile_id))
        if not len(rows):
            raise StormscopeError(f"No reconcile has the id {reconcile_id!r}.")
        return int(rows[0])


def load(
    *paths: str | PathLike[str],
    since: datetime | None = None,
    until: datetime | None = None,
    namespaces: Iterable[str] = (),
    year: int | None = None,
    zone: tzinfo | None = None,
    clock_offsets: Mapping[str, timedelta] | None = None,
    dialects: str | PathLike[str] | Iterable[str | PathLike[str]] = (),
) -> Run:
    """Read and analyse files, folders and archives. The options are those of the command line."""
    if not paths:
        raise StormscopeError("Name at least one file, folder or archive.")
    if year is not None and year not in YEARS:
        raise StormscopeError(f"The year {year} is not between {YEARS[0]} and {YEARS[-1]}.")
    start, end = (
        None if moment is None else _nanoseconds(moment.replace(tzinfo=moment.tzinfo or zone or UTC) - EPOCH)
        for moment in (since, until)
    )
    cut = Cut(start, end, frozenset([namespaces] if isinstance(namespaces, str) else namespaces))
    offsets = {source: _nanoseconds(offset) for source, offset in (clock_offsets or {}).items()}
    inputs = [Path(path) for path in paths]
    own = tuple(map(Path, [dialects] if isinstance(dialects, str | PathLike) else dialects))
    options = Options(cut, year, zone, offsets, dialects=own)
    # Not by `warnings`, which a test suite may turn into errors.
    if warning := pipeline.memory_warning(inputs, options, "viewer.load gives every row"):
        logging.getLogger("viewer").warning("%s Its arguments since, until and namespaces read less.", warning)
    with _as_one_error():
        snapshot = pipeline.load(inputs, options)
        check_sources(offsets, snapshot.timeline.recording.sources)
    return Run(snapshot, inputs)


def _nanoseconds(length: timedelta) -> int:
    return length // timedelta(microseconds=1) * MICROSECOND


@contextmanager
def _as_one_error() -> Iterator[None]:
    try:
        yield
    except (BudgetError, FilterError, ImportError, InputError, NotFoundError, ReportError) as error:
        raise StormscopeError(str(error)) from error
