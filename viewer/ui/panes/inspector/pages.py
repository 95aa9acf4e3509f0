"""The inspector's pages for what `viewer.report.why` does not explain."""

from functools import partial
from typing import Final

import numpy as np

from viewer.model.arrays import lookup
from viewer.model.coverage import Shows
from viewer.model.items import Item, ItemKind
from viewer.model.objects import Effect, Role
from viewer.model.reconciles import LIKELY, Outcome, Wait
from viewer.model.recording import Sighting
from viewer.model.snapshot import Stage
from viewer.model.table import NONE, Array
from viewer.model.timeline import Marker
from viewer.model.units import MILLISECOND, counted, format_duration
from viewer.queries.diffs import field_history
from viewer.queries.operations import operation_in, watched_objects
from viewer.queries.responses import unanswered_changes
from viewer.report import Excerpt
from viewer.report.document import badge, dotted, joined, muted, stacked, toned
from viewer.report.explanation import (
    MOST_COMPARED,
    Explanation,
    FieldOf,
    add_events,
    add_gaps,
    event_badge,
    field_value,
    longest_first,
    lost_to,
    outlasts_a_tick,
    wait_length,
    waiter_cells,
    waiting_process,
)
from viewer.report.why import explain
from viewer.report.why_not import add_unanswered
from viewer.report.wording import WAITS, WINNERS, by_whom, describe_gap, describe_gap_loss

_MARKERS: Final[dict[int, str]] = {
    Marker.STARTED: "Start",
    Marker.RESTARTED: "Restart",
    Marker.STOPPED: "Stop",
    Marker.LEADER_CHANGED: "Leader change",
    Marker.EDIT: "Edit",
    Marker.TEST_STARTED: "Test started",
    Marker.TEST_PASSED: "Test passed",
    Marker.TEST_FAILED: "Test failed",
}


def overview_page(page: Explanation, excerpt: Excerpt) -> None:
    """With nothing selected: the places where an investigation usually starts, within the filter and the range."""
    rows, reconciles, operations = excerpt.rows, page.timeline.reconciles, page.operations
    scope = [name for name, is_set in (("the filter", excerpt.shown), ("the range", excerpt.span)) if is_set]
    page.title(f"Within {' and '.join(scope)}" if scope else "Nothing selected", "Places to start")
    is_write = (operations.effect >= Effect.NO_OP) & ~operations.background & (operations.object != NONE)
    writes = excerpt.operations[is_write[excerpt.operations]]
    if not len(rows.reconciles) and not len(writes) and not len(rows.events):
        page.line(muted("There is no reconcile and no write here. The Log tab has every line."))
    if len(rows.reconciles):
        failed = rows.reconciles[reconciles.outcome[rows.reconciles] == Outcome.ERROR]
        _add_busiest(page, "Most reconciled", reconciles.object[rows.reconciles], reconciles.object[failed])
    else:
        _add_busiest(page, "Most written", operations.object[writes], writes[:0])
    is_warning = page.timeline.events.is_warning[rows.events]
    add_events(page, "Warning Events", rows.events[is_warning], names_object=True)
    if not len(rows.reconciles) and not len(writes):
        add_events(page, "Normal Events", rows.events[~is_warning], names_object=True)
    if page.snapshot.stage >= Stage.CAUSES:
        add_unanswered(page, [each for each in unanswered_changes(page.timeline) if each.change in rows.changes])
    _add_edits(page, writes)
    add_gaps(page, np.arange(len(page.timeline.gaps)))
    timed = rows.reconciles[outlasts_a_tick(page.timeline, rows.reconciles)]
    page.listing("Slowest reconciles", longest_first(timed, reconciles), page.reconcile_cells, "<*>", few=3)
    _add_waits(page, rows.waits)


def _add_busiest(page: Explanation, name: str, objects: Array, failed: Array) -> None:
    counts, errors = (np.bincount(each, minlength=len(page.timeline.objects)) for each in (objects, failed))

    def cells(row: int) -> tuple[str, str]:
        trouble = toned(f"{errors[row]:,} failed", "error") if errors[row] else ""
        link = page.link_to(page.timeline.object_path(row), ItemKind.OBJECT, row)
        kind = muted(page.kind_of(row)) if page.has_namesake(row, same=page.timeline.objects.namespace) else ""
        return stacked(link, dotted(kind, trouble)), muted(counted(counts[row], "time"))

    busiest = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    page.listing(name, busiest, cells, "*>", counted(len(busiest), "object"), few=5)


def _add_edits(page: Explanation, writes: Array) -> None:
    """Those that woke most come first."""
    timeline, triggers = page.timeline, page.timeline.triggers
    edits = writes[lookup(timeline.clients.role, page.operations.client[writes], Role.CONTROLLER) == Role.PERSON]
    blamed = page.operations.of_changes(triggers.change[(triggers.confidence >= LIKELY) & (triggers.change != NONE)])
    woken = np.bincount(blamed, minlength=len(page.operations))

    def cells(request: int) -> tuple[str, str]:
        words = stacked(page.request_link(request), page.changed_fields(request))
        return words, muted(f"woke {woken[request]:,}" if woken[request] else "")

    page.listing("Edits by people and tests", edits[np.argsort(-woken[edits], kind="stable")], cells, "*>", few=3)


def _add_waits(page: Explanation, rows: Array) -> None:
    waits = page.timeline.waits
    unwanted = rows[(waits.kind[rows] != Wait.REQUEUE_AFTER) & (waits.end[rows] - waits.start[rows] >= MILLISECOND)]
    page.listing("Longest waits", longest_first(unwanted, waits), partial(waiter_cells, page), "*>", few=3)


def conflict_page(page: Explanation, row: int) -> None:
    timeline, conflicts = page.timeline, page.timeline.conflicts
    target, request = conflicts.object[row], conflicts.request[row]
    winner = page.operations.of_change(conflicts.winner_change[row])
    page.object_title("Conflict", target, page.strings[conflicts.resource[row]])
    page.line(badge("409 stale version", "conflict"), muted(f"at {page.moment(conflicts.time[row])}"))
    page.section("Who lost")
    loser = page.reconcile_link(conflicts.reconcile[row], with_kind=True)
    page.line(joined(page.request_link(request), page.sender_words(request)) if request != NONE else loser)
    page.section("Who won")
    if winner != NONE:
        lead = format_duration(max(conflicts.time[row] - page.operations.start[winner], 0))
        lead = "some time" if page.operations.is_rough[winner] else lead
        basis = "the resource versions show it" if conflicts.winner_known[row] else "judged by timing alone"
        page.line(page.request_link(winner), page.sender_words(winner))
        page.line(muted(f"{WINNERS[conflicts.winner_kind[row]].capitalize()}, {lead} earlier; {basis}."))
        page.add_diff("What the winner changed", conflicts.winner_change[row])
    else:
        page.line(lost_to(page, row))
        if not timeline.coverage.includes(Shows.CHANGES):
            page.line(muted("A watch or an audit log would show the winning write."))
    records = [conflicts.record[row], *page.operations.record[[each for each in (request, winner) if each != NONE]]]
    page.raw_lines("Raw lines", np.array(list(dict.fromkeys(records))))


def wait_page(page: Explanation, row: int) -> None:
    timeline, waits = page.timeline, page.timeline.waits
    kind = waits.kind[row]
    page.object_title("Wait", waits.object[row], waiting_process(page, row))
    page.line(badge(WAITS[kind], "warning"), wait_length(page, row), muted("" if waits.logged[row] else "estimated"))
    due = waits.due[row]
    setter = {Wait.THROTTLED: "Held up", Wait.QUEUED: "After"}.get(kind, "Set by")
    page.facts(
        ("From", page.moment(waits.start[row])),
        (setter, page.reconcile_link(waits.reconcile[row])),
        ("Due", "" if due == NONE else f"{page.moment(due)}, after {format_duration(due - waits.start[row])}"),
        ("Ended by", "nothing before the log ends" if waits.pending[row] else page.reconcile_link(waits.next[row])),
    )
    if waits.overtaken[row]:
        page.line("An event woke the object before the timer was due.")
    if kind == Wait.QUEUED:
        _add_workers(page, row)
    elif waits.reconcile[row] != NONE and (error := timeline.reconciles.error[waits.reconcile[row]]):
        page.section("The error behind it")
        page.log_text(page.strings[error])
    page.raw_lines("Raw line", waits.record[row : row + 1])


def _add_workers(page: Explanation, row: int) -> None:
    timeline, waits, reconciles = page.timeline, page.timeline.waits, page.timeline.reconciles
    controller = waits.controller[row]
    overlaps = (reconciles.start < waits.end[row]) & (reconciles.end > waits.start[row])
    busy = np.flatnonzero((reconciles.controller == controller) & overlaps)
    workers = timeline.controllers.workers[controller]
    note = f"there are {workers:,}" if workers > 1 else "there is one" if workers != NONE else ""
    page.listing("Who held the workers", busy, page.reconcile_cells, "<*>", note)


def field_page(page: Explanation, field: FieldOf) -> None:
    found = field_history(page.timeline, field.object, field.path, MOST_COMPARED, reveal=page.reveals)
    history = [(page.operations.of_change(change), value) for change, value in found]
    page.title("History of a field", field.path)
    page.line(page.object_link(field.object))
    setters, counts = np.unique(
        [by_whom(page.timeline, write).replace("by ", "", 1) for write, _ in history], return_counts=True
    )
    page.section("Who set it", f"in its first {MOST_COMPARED} changes" * (len(history) == MOST_COMPARED))
    page.table([(str(setters[place]), muted(counted(counts[place], "time"))) for place in np.argsort(-counts)], "*>")
    page.section("Values", f"{len(history):,}")
    with page.some("Values", len(history), few=12) as shown:
        for request, value in history[shown]:
            write = page.link(page.verb_of(request), page.operations.item(request))
            page.line(page.clock_of(request), write, page.sender_words(request))
            page.block(field_value(value) or muted("absent"), "code")


def record_page(page: Explanation, record: int) -> None:
    timeline, recording = page.timeline, page.timeline.recording
    page.title("Raw record", recording.place(record))
    for line in np.flatnonzero(recording.logs.record == record)[:1]:
        page.facts(
            ("Time", f"{page.moment(timeline.lines.time[line])} UTC"),
            ("Part of", page.reconcile_link(timeline.lines.reconcile[line], with_kind=True)),
        )
    if (operation := operation_in(timeline, record)) != NONE:
        time = np.append(recording.audit.time[recording.audit.record == record], page.operations.start[operation])[0]
        when = page.moment(time, is_rough=page.operations.is_rough[operation])
        page.facts(("Time", f"{when} UTC"), ("Part of", page.request_link(operation)))
    _add_watch_facts(page, record)
    page.whole_record(record)


def _add_watch_facts(page: Explanation, record: int) -> None:
    timeline, watch, notes = page.timeline, page.timeline.recording.watch, page.timeline.recording.watch_notes
    for row in np.flatnonzero(watch.record == record)[:1]:
        shown = page.object_link(watched_objects(timeline, np.array([row]))[0])
        page.facts(("Lists" if watch.type[row] == Sighting.LISTED else "Shows", shown))
    for row in np.flatnonzero(timeline.events.record == record)[:1]:
        page.facts(("Event", page.link(event_badge(page, row), Item(ItemKind.EVENT, int(row)))))
    for row in np.flatnonzero(notes.record == record)[:1]:
        page.facts(("Time", f"{page.moment(notes.time[row])} UTC"), ("From", "the recorder, about its own watches"))
    for row in np.flatnonzero(timeline.gaps.record == record)[:1]:
        page.line(badge("gap", "warning"), describe_gap(timeline, row))
        page.line(muted(describe_gap_loss(timeline, row)))


def event_page(page: Explanation, row: int) -> None:
    events, strings = page.timeline.events, page.strings
    target = events.object[row]
    page.object_title("Event", target, strings[events.reason[row]])
    page.line(event_badge(page, row))
    if events.is_warning[row]:
        page.log_text(strings[events.message[row]])
    else:
        page.line(strings[events.message[row]])
    has_recurred = events.count[row] > 1 and events.first[row] != NONE
    in_all = events.count[events.series == events.series[row]].max()
    page.facts(
        ("First", f"{page.moment(events.first[row], is_rough=True)} UTC" if has_recurred else ""),
        ("Latest" if has_recurred else "When", f"{page.moment(events.time[row], is_rough=True)} UTC"),
        ("Count", f"{events.count[row]:,} by then, {in_all:,} in the end" if in_all > events.count[row] else ""),
        ("Reporter", strings[events.reporter[row]]),
        ("See", page.record_link(events.record[row])),
    )
    page.line(muted("Kubernetes drops Events that come too fast, so a count is a lower bound."))
    if target != NONE:
        add_events(page, "All Events of this object", np.flatnonzero(events.object == target))


def marker_page(page: Explanation, row: int) -> None:
    markers = page.timeline.markers
    if markers.change[row] != NONE:
        explain(page, Item(ItemKind.CHANGE, int(markers.change[row])))
        return
    page.title(_MARKERS[markers.kind[row]], page.strings[markers.label[row]])
    page.line(muted(f"at {page.moment(markers.time[row])}"))
    page.raw_lines("Raw line", markers.record[row : row + 1])
