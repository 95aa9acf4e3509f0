"""The answer to "why?" for a reconcile, a write and an object, as `stormscope why` and the inspector both give it."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Final

import numpy as np

from viewer.model.arrays import flags_at, group_ids, lookup
from viewer.model.coverage import Shows
from viewer.model.items import Item, ItemKind, Rows
from viewer.model.legible import listed
from viewer.model.objects import Effect, Failure
from viewer.model.reconciles import LIKELY, SURE, Cause, Outcome
from viewer.model.snapshot import Snapshot, Stage
from viewer.model.table import NONE, Array
from viewer.model.timeline import Span
from viewer.model.units import counted, format_duration
from viewer.queries.chains import Step, best_triggers, chain_back, root_causes, set_off_by
from viewer.queries.diffs import changed_fields, fields_in
from viewer.queries.operations import gaps_over, reactions_of
from viewer.queries.settling import Settling, settling_of
from viewer.queries.writers import telling_processes
from viewer.report.actors import explain_client, explain_controller, find_actors
from viewer.report.document import Rich, Tone, badge, dotted, joined, muted, spelled, stacked, toned, unbroken
from viewer.report.explanation import (
    MOST_COMPARED,
    Explanation,
    Highlight,
    add_conflicts,
    add_events,
    add_findings,
    add_gaps,
    field_value,
    longest_first,
    sureness,
    wait_cells,
)
from viewer.report.naming import NotFoundError, find_items
from viewer.report.page import Page
from viewer.report.why_not import add_why_not_object, add_why_not_write
from viewer.report.wording import (
    CAUSES,
    FAILURES,
    MANAGER_NOTE,
    OUTCOMES,
    RELATIONS,
    by_whom,
    certainty,
    describe_outcome,
    describe_reconcile,
    describe_request,
    describe_rough_time,
    describe_span,
    logs_show,
    name_action,
    name_logs,
)

_OUTCOME_TONES: Final[dict[int, Tone]] = {
    Outcome.UNKNOWN: "muted",
    Outcome.SUCCESS: "accent",
    Outcome.REQUEUE_AFTER: "warning",
    Outcome.REQUEUE: "warning",
    Outcome.ERROR: "error",
}
_EFFECTS: Final[dict[int, str]] = {
    Effect.DRY_RUN: "dry run",
    Effect.NO_OP: "changed nothing",
    Effect.CREATED: "created",
    Effect.CHANGED: "changed",
    Effect.DELETING: "marked for deletion",
    Effect.DELETED: "deleted",
}
_TIME_PARTS: Final[tuple[tuple[str, str, Tone], ...]] = (
    ("working", "reconciling", "success"),
    ("throttled", "throttled", "write"),
    ("backoff", "in backoff", "error"),
    ("requeue_after", "waiting for a requeue", "requeue"),
    ("queued", "queued behind busy workers", "queued"),
    ("idle", "idle, or not logged", "unknown"),
)
_TIMERS: Final = (Cause.BACKOFF, Cause.REQUEUE_AFTER)
_NOT_YET: Final = "The causes are not worked out yet."
_ROOT_SHARE: Final = 0.375  # of the steps shown of a long chain, those taken from its root


def print_why(page: Page, snapshot: Snapshot, what: str) -> None:
    """Raises NotFoundError."""
    actors = find_actors(snapshot.timeline, what)
    try:
        items = [*find_items(snapshot.timeline, what), *actors]
    except NotFoundError:
        if not (items := actors):
            raise
    for number, item in enumerate(items):
        if number:
            page.gap()
        explanation = Explanation(snapshot, is_interactive=False)
        explain(explanation, item)
        page.add(explanation)


def explain(page: Explanation, item: Item) -> None:
    """For a reconcile, an object, a client, a controller, a change or a request."""
    if item.kind is ItemKind.RECONCILE:
        _explain_reconcile(page, item.row)
    elif item.kind is ItemKind.OBJECT:
        _explain_object(page, item.row)
    elif item.kind is ItemKind.CLIENT:
        explain_client(page, item.row)
    elif item.kind is ItemKind.CONTROLLER:
        explain_controller(page, item.row)
    else:
        _explain_operation(page, page.operations.of_item(item))


def _explain_reconcile(page: Explanation, row: int) -> None:
    timeline, reconciles, waits = page.timeline, page.timeline.reconciles, page.timeline.waits
    target, total = reconciles.object[row], np.count_nonzero(timeline.keys == timeline.keys[row])
    page.object_title(f"Reconcile {page.number_of(row):,} of {total:,}", target, "", describe_reconcile(timeline, row))
    controller = timeline.controller_label(reconciles.controller[row])
    link = page.link_to(controller, ItemKind.CONTROLLER, reconciles.controller[row])
    span = describe_span(Span(int(reconciles.start[row]), int(reconciles.end[row])), dated=True)
    span += ", estimated" * (not (reconciles.start_logged[row] and reconciles.end_logged[row]))
    page.facts(
        ("Id", toned(page.strings[reconciles.id[row]], "fixed")),
        ("When", spelled(dotted(page.moment(reconciles.start[row]), page.length_of(row)), span)),
        ("Outcome", badge(describe_outcome(timeline, row), _OUTCOME_TONES[reconciles.outcome[row]])),
        ("Controller", spelled(link, controller * (controller.lower() != page.kind_of(target).lower()))),
        ("See", page.record_link(reconciles.first_record[row])),
    )
    page.line(muted(_doubts(page, row)))
    _add_triggers(page, row)
    _add_chain(page, row, "The likeliest chain", shortest=2 if page.is_interactive else 1)
    add_conflicts(page, "Who beat it", np.flatnonzero(timeline.conflicts.reconcile == row))
    if reconciles.error[row]:
        page.section("Error", f"{reconciles.step[row]:,} in a row" if reconciles.step[row] > 1 else "")
        page.log_text(page.strings[reconciles.error[row]])
    _add_sent(page, row)
    _add_effects(page, Item(ItemKind.RECONCILE, row))
    around = np.flatnonzero((waits.reconcile == row) | (waits.next == row))
    page.listing("Waits", around, partial(wait_cells, page, around=row), "<*>")
    page.raw_lines("Log lines", timeline.recording.logs.record[timeline.lines.reconcile == row])


def _doubts(page: Explanation, row: int) -> str:
    reconciles = page.timeline.reconciles
    if reconciles.silent[row]:
        shown_by = "requests" if page.timeline.coverage.includes(Shows.REQUESTS) else "writes"
        return f"It logged nothing, and is inferred from its {shown_by}."
    is_computed = reconciles.delay[row] != NONE and not reconciles.delay_logged[row]
    doubts = {"start": not reconciles.start_logged[row], "end": not reconciles.end_logged[row], "delay": is_computed}
    guessed = [name for name, is_guessed in doubts.items() if is_guessed]
    return f"Its {listed(guessed)} {'are' if guessed[1:] else 'is'} worked out, not logged." if guessed else ""


def _add_triggers(page: Explanation, reconcile: int) -> None:
    timeline, triggers = page.timeline, page.timeline.triggers
    rows = np.arange(*np.searchsorted(triggers.reconcile, np.array([reconcile, reconcile + 1], np.int32)))
    page.section("Why it ran", f"{len(rows):,} candidates; several may hold" if len(rows) > 1 else "")
    if page.snapshot.stage < Stage.CAUSES:
        page.line(muted(_NOT_YET))
        return
    with page.some("Why it ran", len(rows), page.room(2)) as shown:
        for trigger in rows[shown].tolist():
            cause, write = triggers.cause[trigger], page.operations.of_change(triggers.change[trigger])
            if cause == Cause.UNKNOWN:
                page.line(muted(f"Unknown cause: nothing in {name_logs(page.timeline)} explains it."))
                continue
            lead = timeline.reconciles.start[reconcile] - triggers.time[trigger]
            is_timed = triggers.time[trigger] != NONE and (write == NONE or not page.operations.is_rough[write])
            timing = f"{format_duration(lead)} earlier" if is_timed and lead > 0 else ""
            is_unseen = cause == Cause.WATCH and not timeline.coverage.includes(Shows.CHANGES)
            page.paragraph(
                _trigger_words(page, trigger),
                muted(dotted(RELATIONS[triggers.relation[trigger]], unbroken(timing))),
                muted("A watch or an audit log would show which write it was.")
                if is_unseen
                else page.changed_fields(write),
                label=sureness(triggers.confidence[trigger], triggers.stated[trigger]),
            )


def _trigger_words(page: Explanation, trigger: int) -> Rich:
    triggers = page.timeline.triggers
    cause, origin = triggers.cause[trigger], triggers.origin[trigger]
    if (write := page.operations.of_change(triggers.change[trigger])) != NONE:
        return joined(page.request_link(write), page.sender_words(write))
    setter = origin != NONE and joined(muted("set by" if cause in _TIMERS else "from"), page.reconcile_link(origin))
    return joined(_cause_words(page, trigger), setter or "")


def _cause_words(page: Explanation, trigger: int) -> str:
    """`retry after backoff of 5 ms`."""
    cause, origin = page.timeline.triggers.cause[trigger], page.timeline.triggers.origin[trigger]
    delay = page.timeline.reconciles.delay[origin] if cause in _TIMERS and origin != NONE else NONE
    return CAUSES[cause] + ("" if delay == NONE else f" of {format_duration(delay)}")


def _add_chain(page: Explanation, reconcile: int, name: str, shortest: int = 1) -> None:
    """Told from its root onward. A loop makes a chain of thousands, so only both ends of a long one are told."""
    timeline = page.timeline
    steps = [step for step in chain_back(timeline, reconcile)[::-1] if step.trigger != NONE]
    if len(steps) < shortest:
        return
    links = timeline.triggers.take(np.array([step.trigger for step in steps]))
    senders = lookup(timeline.changes.sender_confidence, links.change[1:], 1)
    weakest = certainty(np.append(links.confidence[links.cause != Cause.UNKNOWN], senders).min(initial=1))
    page.section(name, f"{len(steps):,} steps" * (len(steps) > 1))

    def tell(first: int, stop: int) -> None:
        before = [NONE, *(step.reconcile for step in steps)]
        page.table((row for at in range(first, stop) for row in _step_rows(page, steps[at], before[at])), "<*")

    shown = page.how_many(name, len(steps), page.room(1))
    first_ones, skipped = int(np.ceil(shown * _ROOT_SHARE)), len(steps) - shown
    tell(0, first_ones)
    if skipped:
        gap = f"… {skipped:,} more reconciles, each set off by the one before …"
        page.line(spelled(page.more_link(name, f"{skipped:,} more steps…"), gap))
    tell(first_ones + skipped, len(steps))
    page.line(muted(f"Weakest link: {weakest}" * (len(steps) > 1)))


def _step_rows(page: Explanation, step: Step, before: int) -> Iterator[tuple[Rich, Rich]]:
    """Times and sentences. `before` is the reconcile of the step before, or NONE at the root."""
    timeline, operations, triggers, is_root = page.timeline, page.operations, page.timeline.triggers, before == NONE
    cause, write = triggers.cause[step.trigger], operations.of_change(triggers.change[step.trigger])
    if write != NONE:
        lead = "The trail begins with" if is_root else f"That sent ({certainty(operations.sender_confidence[write])})"
        what = joined(f"{lead}:", page.request_link(write), by_whom(timeline, write) * is_root)
        yield page.clock_of(write), _sentence(joined(what, page.changed_fields(write), by=", "))
    woken = page.reconcile_link(step.reconcile, with_kind=True)
    if not is_root and timeline.keys[before] == timeline.keys[step.reconcile]:
        woken = spelled(woken, f"it again [{page.short_id(step.reconcile)}]")
    if write != NONE:
        waker = "That"
    elif is_root or triggers.origin[step.trigger] == NONE:
        waker = f"{'An' if cause == Cause.INTERNAL else 'A'} {CAUSES[cause]}"
    else:
        waker = "One of its writes" if cause == Cause.WATCH else f"Its {_cause_words(page, step.trigger)}"
    how = (
        RELATIONS[triggers.relation[step.trigger]],
        certainty(triggers.confidence[step.trigger], triggers.stated[step.trigger]),
    )
    woke = joined(waker, "woke", woken, muted(f"({'; '.join(filter(None, how))})"))
    told = joined("The logs show no cause for", woken) if cause == Cause.UNKNOWN else woke
    outcome = describe_outcome(timeline, step.reconcile).capitalize()
    yield page.clock(timeline.reconciles.start[step.reconcile]), joined(_sentence(told), f"{outcome}.")


def _sentence(*words: str) -> Rich:
    return joined(joined(*words), ".", by="")


def _add_sent(page: Explanation, reconcile: int) -> None:
    operations, coverage, start = page.operations, page.timeline.coverage, page.timeline.reconciles.start[reconcile]
    sent = operations.in_time_order(np.flatnonzero(operations.sender == reconcile))

    def cells(row: int) -> tuple[str, str, str]:
        confidence, time = operations.sender_confidence[row], operations.start[row]
        doubt = "" if confidence >= SURE else toned(certainty(confidence), "warning")
        notes = dotted(muted(FAILURES[operations.failure[row]]), page.changed_fields(row), doubt)
        offset = spelled(muted(f"+{format_duration(max(time - start, 0))}"), page.moment(time))
        offset = page.clock_of(row) if operations.is_rough[row] else offset
        return offset, stacked(page.request_link(row), notes), page.code_badge(row)

    page.listing("What it wrote", sent[operations.is_write[sent]], cells, "<*>", few=page.room(4))
    page.listing("What it read", sent[~operations.is_write[sent]], cells, "<*>", few=2)
    if not coverage.includes(Shows.REQUESTS):
        page.section("What it sent")
        unseen = (
            "reads, and its writes that failed or changed nothing" if coverage.includes(Shows.CHANGES) else "requests"
        )
        page.line(muted(f"Add the API server's audit log to see its {unseen}."))


def _add_effects(page: Explanation, item: Item) -> None:
    timeline, triggers, reconciles = page.timeline, page.timeline.triggers, page.timeline.reconciles
    near, far = set_off_by(timeline, item, hops=1), set_off_by(timeline, item)
    writes = far.operations[page.operations.is_write[far.operations]]

    def cells(trigger: int) -> tuple[str, str]:
        woken, confidence = triggers.reconcile[trigger], triggers.confidence[trigger]
        how = RELATIONS[triggers.relation[trigger]] or CAUSES[triggers.cause[trigger]]
        note = spelled(muted(dotted(timeline.controller_label(reconciles.controller[woken]), how)), how)
        return stacked(page.reconcile_link(woken), note), toned(
            f"{confidence:.0%}" * bool(confidence < SURE), "warning"
        )

    page.section("What it set off")
    spreads = len(far.reconciles) > len(near.reconciles)
    if len(far.reconciles):
        span = Span(int(reconciles.start[far.reconciles].min()), int(reconciles.end[far.reconciles].max()))
        rows = Rows(
            np.unique(reconciles.object[far.reconciles]), far.reconciles, **page.operations.split(far.operations)
        )
        link = page.link(counted(len(far.reconciles), "reconcile"), Highlight(rows, span))
    if len(near.reconciles):
        objects = np.unique(reconciles.object[near.reconciles]).tolist()
        names = listed([timeline.object_label(row) for row in objects[:4]], len(objects))
        woke = joined("It likely woke", counted(len(near.reconciles), "reconcile") if spreads else link)
        page.line(_sentence(joined(woke, spelled("", f"of {names}"), by=", ")))
    if spreads:
        kinds = Counter(page.strings.texts(timeline.objects.kind[reconciles.object[far.reconciles]]))
        by_kind = listed([f"{count:,} of {kind or 'no known kind'}" for kind, count in kinds.most_common()])
        followed = f"and {counted(len(writes), 'write')} followed in {format_duration(span.length)}"
        page.line("In all,", link, f"{followed}. Reconciles: {by_kind}.")
    elif len(writes) and item.kind is not ItemKind.RECONCILE:
        page.line(f"In all, {counted(len(far.reconciles), 'reconcile')} and {counted(len(writes), 'write')} followed.")
    elif not len(near.reconciles):
        nothing = f"Nothing that {logs_show(page.timeline)}."
        page.line(muted(_NOT_YET if page.snapshot.stage < Stage.CAUSES else nothing))
    firsts = near.triggers[np.unique(triggers.reconcile[near.triggers], return_index=True)[1]]
    with page.some("What it set off", len(firsts)) as shown:
        page.table(map(cells, firsts[shown].tolist()), "*>")


def _explain_operation(page: Explanation, row: int) -> None:
    timeline, operations, strings, audit = page.timeline, page.operations, page.strings, page.timeline.recording.audit
    change, sender, is_audited = (
        int(operations.change[row]),
        int(operations.sender[row]),
        operations.request[row] != NONE,
    )
    resource = "/".join(filter(None, [strings[operations.namespace[row]], strings[operations.resource[row]]]))
    page.object_title(page.verb_of(row).capitalize(), operations.object[row], resource, describe_request(timeline, row))
    span = Span(int(operations.start[row]), int(operations.end[row]))
    brief = dotted(page.moment(span.start), format_duration(span.length) * (span.length > 0))
    sent_by = joined(page.reconcile_link(sender), sureness(operations.sender_confidence[row]), plainly_by="; ")
    hedge = "probably" * bool(operations.client_guessed[row])
    when = joined("about" * (not is_audited), spelled(brief, describe_span(span, dated=True)))
    page.facts(
        ("Id", toned(strings[operations.id[row]], "fixed")),
        ("When", describe_rough_time(timeline, row) if operations.is_rough[row] else when),
        ("Result", _result(page, row)),
        ("Client" if is_audited else "Writer", spelled(joined(hedge, page.writer_link(row)), page.client_of(row))),
        ("Sender", muted(f"no reconcile that {logs_show(timeline)}") if sender == NONE else sent_by),
        ("See", page.record_link(operations.record[row])),
    )
    if not is_audited:
        note = _writer_note(page, row)
        page.line(muted(joined("Only a watch shows it, so its verb, user and duration are not known.", note)))
    else:
        page.log_text(strings[audit.message[timeline.requests.event[row]]])
        add_conflicts(page, "Who beat it", np.flatnonzero(timeline.conflicts.request == row))
    if change != NONE:
        page.add_diff("What it changed", change)
        _add_effects(page, Item(ItemKind.CHANGE, change))
    if page.is_interactive:
        add_why_not_write(page, row)
    if sender != NONE:
        _add_chain(page, sender, "The likeliest chain to its sender")
    _add_neighbours(page, row)
    page.raw_lines("Audit event" if is_audited else "Watch event", operations.record[row : row + 1])
    if is_audited:
        body = timeline.changes.body[change] if change != NONE else NONE
        page.raw_lines("Watch event", timeline.recording.watch.record[timeline.recording.watch.record == body])
        event = timeline.requests.event[row]
        page.section("Identity")
        page.facts(("User", strings[audit.user[event]]), ("Agent", strings[audit.agent[event]]))


def _writer_note(page: Explanation, row: int) -> str:
    operations = page.operations
    if operations.client[row] != NONE:
        return f"Its writer is known from managedFields alone. {MANAGER_NOTE}"
    if operations.effect[row] >= Effect.DELETING:
        return "A watch does not say who deletes."
    has_managers = page.timeline.recording.watch.managers.any()
    return (
        "Its managedFields name no writer." if has_managers else "Watch with --show-managed-fields to see the writer."
    )


def _result(page: Explanation, row: int) -> Rich:
    operations = page.operations
    code, failure = "" if operations.code[row] == NONE else operations.code[row], operations.failure[row]
    if failure != Failure.NOTHING:
        return badge(f"{code} {FAILURES[failure]}", "conflict" if failure == Failure.STALE_VERSION else "error")
    effect = _EFFECTS.get(operations.effect[row], "")
    hedged = effect if operations.effect_known[row] or not effect else f"probably {effect}"
    otherwise = "no answer logged" if operations.change[row] == NONE else "stored"
    return badge(" · ".join(filter(None, [str(code), hedged])) or otherwise, "accent")


def _add_neighbours(page: Explanation, row: int) -> None:
    timeline, operations, changes = page.timeline, page.operations, page.timeline.changes
    (leader, follower), change = reactions_of(timeline), operations.change[row]
    related = {"Probably answers": leader[follower == row], "Probably answered by": follower[leader == row]}
    if change == NONE:
        related["The change before it"] = operations.of_changes(timeline.requests.last_change[[row]])
    else:
        add_conflicts(
            page, "Whom it beat", np.flatnonzero(timeline.conflicts.winner_change == change), names_loser=True
        )
        related = {
            "It undoes": operations.of_changes(changes.undoes[[change]]),
            "Undone by": operations.of_changes(np.flatnonzero(changes.undoes == change)),
            **related,
            "The change before it": operations.of_changes(changes.previous[[change]]),
        }
    for name, rows in related.items():
        page.listing(name, rows[rows != NONE], page.request_cells, "*>")


def _explain_object(page: Explanation, row: int) -> None:
    timeline, reconciles, operations = page.timeline, page.timeline.reconciles, page.operations
    own, settling = np.flatnonzero(reconciles.object == row), settling_of(timeline, row)
    writes = operations.in_time_order(np.flatnonzero((operations.object == row) & operations.is_write))
    page.title(page.kind_of(row) or "Object", spelled(timeline.object_path(row), timeline.object_label(row)))
    page.facts(
        ("Ran", _outcomes(page, own) if settling else muted(f"{logs_show(timeline).capitalize()} no reconcile of it.")),
        ("When", describe_span(settling.span, dated=True) if settling else ""),
        ("Last", spelled(page.reconcile_link(own[-1]), page.short_id(own[-1])) if settling else ""),
        ("Written", counted(len(writes), "time") if len(writes) else ""),
    )
    _add_incarnations(page, row)
    add_findings(page, [place for place, each in enumerate(page.snapshot.findings) if row in each.proof.objects])
    add_events(page, "Events", np.flatnonzero(timeline.events.object == row))
    if settling:
        is_estimated = not (reconciles.start_logged[own] & reconciles.end_logged[own]).all()
        tick = timeline.controllers.timestamp_resolution[reconciles.controller[own]].max(initial=0) * is_estimated
        _add_time(page, settling, int(tick), is_estimated=is_estimated)
        page.listing("Reconciles", longest_first(own, reconciles), page.reconcile_cells, "<*>", "slowest first", few=3)
        _add_causes(page, "What woke it", best_triggers(timeline)[own], counts_doubts=True)
        _add_causes(page, "Where those chains began", root_causes(timeline)[own], counts_doubts=False)
    if page.is_interactive:
        add_why_not_object(page, row)
    waits = longest_first(np.flatnonzero(timeline.waits.object == row), timeline.waits)
    page.listing("Waits", waits, partial(wait_cells, page), "<*>", "longest first", few=3)
    _add_changing_fields(page, row)
    add_conflicts(page, "Conflicts on it", np.flatnonzero(timeline.conflicts.object == row), names_loser=True)
    _add_writes(page, row, writes)
    add_gaps(page, gaps_over(timeline, np.array([row]), np.arange(len(timeline.gaps)))[1])
    _add_listed_state(page, row)
    _add_owners(page, row)


def _add_listed_state(page: Explanation, row: int) -> None:
    incarnations, name = page.timeline.incarnations, "As it was first listed"
    for listed_row in incarnations.listed[(incarnations.object == row) & (incarnations.listed != NONE)][:1]:
        record = page.timeline.recording.watch.record[listed_row]
        fields = fields_in(page.timeline, record, reveal=page.reveals)
        page.section(name, counted(len(fields), "field"))
        with page.some(name, len(fields), few=page.room(4)) as shown:
            for field in fields[shown]:
                page.line(toned(field.path, "fixed"), muted("="), field_value(field.after) or "")
        page.facts(("See", page.record_link(record)))


def _outcomes(page: Explanation, rows: Array) -> Rich:
    """`3 times (1 inferred): 2 success, 1 error`."""
    reconciles = page.timeline.reconciles
    silent, counts = np.count_nonzero(reconciles.silent[rows]), Counter(np.sort(reconciles.outcome[rows]).tolist())
    words = {outcome: f"{count:,} {OUTCOMES[outcome]}" for outcome, count in counts.items()}
    parts = (toned(text, "error") if outcome == Outcome.ERROR else text for outcome, text in words.items())
    return joined(counted(len(rows), "time") + f" ({silent:,} inferred)" * bool(silent) + ":", joined(*parts, by=", "))


def _add_groups(page: Explanation, name: str, groups: Array, describe: Callable[[Array], str]) -> None:
    """The largest groups, each with its size. `describe` gets the places of a group's members."""
    distinct, counts = np.unique(groups, return_counts=True)

    def cells(group: int) -> tuple[str, str]:
        return muted(f"{counts[group]:,} ×"), describe(np.flatnonzero(groups == distinct[group]))

    page.listing(name, np.argsort(-counts, kind="stable"), cells, ">*", "most often first", page.room(3))


def _likeness(page: Explanation, writes: Array) -> list[Array]:
    """Columns that are equal where `_write_words` are."""
    operations = page.operations
    columns = [lookup(column, writes, 0) for column in (operations.verb, operations.subresource)]
    watched_effect = lookup(np.where(operations.request == NONE, operations.effect, 0), writes, 0)
    writer = lookup(operations.client, writes), lookup(operations.client_guessed, writes, False)
    program = lookup(telling_processes(page.timeline), writes)
    return [lookup(operations.object, writes), *writer, program, *columns, watched_effect]


def _write_words(page: Explanation, write: int) -> Rich:
    """For one of many alike, so it links to the object."""
    operations = page.operations
    action = page.strings[operations.subresource[write]], name_action(page.timeline, write)
    words = joined(*action, "of", page.object_link(operations.object[write]), page.by_writer(write))
    return words if operations.object[write] != NONE else joined(describe_request(page.timeline, write))


def _add_causes(page: Explanation, name: str, rows: Array, *, counts_doubts: bool) -> None:
    timeline, triggers = page.timeline, page.timeline.triggers.take(rows[rows != NONE])
    writes = page.operations.of_changes(triggers.change)
    origins = np.where(np.isin(triggers.cause, _TIMERS) | (writes != NONE), NONE, triggers.origin)
    is_unsure = (triggers.confidence < SURE) & (triggers.cause != Cause.UNKNOWN) & counts_doubts

    def describe(members: Array) -> str:
        first, doubts = members[0], np.count_nonzero(is_unsure[members])
        what = CAUSES[triggers.cause[first]] if writes[first] == NONE else _write_words(page, writes[first])
        origin = "" if origins[first] == NONE else f"from {describe_reconcile(timeline, origins[first])}"
        relation = RELATIONS[triggers.relation[first]]
        doubt = f"{doubts:,} of them " * bool(doubts < len(members)) + f"less than {SURE:.0%} sure"
        words = joined(what, origin, muted(relation and f"({relation})"))
        return joined(words, toned(doubt * bool(doubts), "warning"), by="; ")

    alike = group_ids(triggers.cause, triggers.relation, lookup(timeline.keys, origins), *_likeness(page, writes))[0]
    _add_groups(page, name, alike, describe)


def _add_writes(page: Explanation, row: int, writes: Array) -> None:
    timeline, operations, triggers = page.timeline, page.operations, page.timeline.triggers

    def describe_writes(members: Array) -> str:
        first, failures = writes[members[0]], np.count_nonzero(operations.failure[writes[members]])
        words = spelled(joined(page.verb_of(first), page.by_writer(first)), describe_request(timeline, first))
        return joined(words, toned(f"{failures:,} failed" * bool(failures), "error"), by="; ")

    def describe_woken(members: Array) -> str:
        first = woken[members[0]]
        return spelled(page.object_link(timeline.reconciles.object[first]), describe_reconcile(timeline, first))

    def cells(write: int) -> tuple[str, str, str]:
        words = joined(page.link(page.verb_of(write), operations.item(write)), page.sender_words(write))
        return page.clock_of(write), words, page.code_badge(write)

    _add_groups(page, "Writes to it", group_ids(*_likeness(page, writes))[0], describe_writes)
    is_behind = (lookup(timeline.changes.object, triggers.change) == row) & (triggers.confidence >= LIKELY)
    woken = np.unique(triggers.reconcile[is_behind])
    _add_groups(page, "What those writes likely woke", timeline.keys[woken], describe_woken)
    page.listing("Each write", writes, cells, "<*>", few=4)


def _add_changing_fields(page: Explanation, row: int) -> None:
    changes = page.timeline.changes
    changing = np.flatnonzero((changes.object == row) & ~np.isin(changes.effect, (Effect.CREATED, Effect.DELETED)))
    if counts := changed_fields(page.timeline, changing[-MOST_COMPARED:]).most_common():
        page.section("Fields that change", f"in the last {MOST_COMPARED} writes" * (len(changing) > MOST_COMPARED))
        with page.some("Fields that change", len(counts), few=4) as shown:
            page.table(
                [(page.field_link(row, path), muted(counted(count, "time"))) for path, count in counts[shown]], "*>"
            )


def _add_time(page: Explanation, settling: Settling, tick: int, *, is_estimated: bool) -> None:
    """A part that is shorter than a `tick` of the log's clock would be made up."""
    parts = [(words, tone, time) for name, words, tone in _TIME_PARTS if (time := getattr(settling, name)) > tick]
    if len(parts) > (settling.idle > tick):
        page.section("Where its time went", dotted(format_duration(settling.span.length), "estimated" * is_estimated))
        page.shares([(tone, time) for _, tone, time in parts])
        page.table(
            [(joined(spelled(toned("■", tone), ""), words), format_duration(time)) for words, tone, time in parts], "*>"
        )
    if settling.next_try is not None:
        wait = format_duration(max(settling.next_try - page.timeline.span.end, 0))
        page.line(muted(f"Its next try was due at {page.moment(settling.next_try)}, {wait} after the log ends."))


def _add_incarnations(page: Explanation, row: int) -> None:
    incarnations = page.timeline.incarnations
    rows = np.flatnonzero(incarnations.object == row)
    if not len(rows):
        return
    last = rows[-1]
    events = (("created", incarnations.created), ("deletion asked", incarnations.deleting), ("gone", incarnations.gone))
    own = page.operations.of_changes(np.flatnonzero(page.timeline.changes.incarnation == last))
    # A listed object states its deletion to the second.
    is_rough = page.operations.is_rough[own].any() or NONE != incarnations.deleting[last] < page.timeline.span.start
    story = [
        unbroken(f"{name} {page.moment(times[last], is_rough=bool(is_rough))}")
        for name, times in events
        if times[last] != NONE
    ]
    page.line(muted(dotted(f"{len(rows):,} incarnations, the last" if len(rows) > 1 else "", *story)))
    if incarnations.deleting[last] != NONE and incarnations.gone[last] == NONE:
        _add_holders(page, row, last)


def _add_holders(page: Explanation, row: int, incarnation: int) -> None:
    timeline, incarnations, requests = page.timeline, page.timeline.incarnations, page.timeline.requests
    length = format_duration(timeline.span.end - incarnations.deleting[incarnation])
    page.section("What holds it", f"still there after {length}")
    page.line(_finalizers(page, incarnation))
    inside = _contents(page, row)
    held = np.flatnonzero(inside[incarnations.object] & (incarnations.deleting != NONE) & (incarnations.gone == NONE))
    with page.some("What holds it", len(held), few=3) as shown:
        for other in held[shown].tolist():
            page.paragraph(page.object_link(incarnations.object[other]), _finalizers(page, other))
    inside[row] = True
    is_refused = np.isin(requests.failure, (Failure.WEBHOOK_DENIED, Failure.WEBHOOK_DOWN))
    refused = np.flatnonzero(
        is_refused & flags_at(inside, requests.object) & (requests.start >= incarnations.deleting[incarnation])
    )
    if len(refused):
        last = refused[-1]
        page.line(page.request_link(last), badge(f"refused {counted(len(refused), 'time')}", "error"))
        page.log_text(page.strings[timeline.recording.audit.message[requests.event[last]]])


def _contents(page: Explanation, row: int) -> Array:
    """A mask of the objects that must go before this one can: its dependents, or all in a namespace."""
    objects, ownerships = page.timeline.objects, page.timeline.ownerships
    is_namespace = page.kind_of(row) in ("Namespace", "namespaces")
    inside: Array = (objects.namespace == objects.name[row]) & is_namespace
    inside[ownerships.dependent[(ownerships.owner == row) & (ownerships.until == NONE)]] = True
    return inside


def _finalizers(page: Explanation, incarnation: int) -> str:
    names = page.strings[page.timeline.incarnations.finalizers[incarnation]].split("\n")
    return joined(muted("finalizer"), toned(", ".join(names), "fixed")) if any(names) else ""


def _add_owners(page: Explanation, row: int) -> None:
    ownerships = page.timeline.ownerships
    for name, mine, others in (
        ("Owners", ownerships.dependent, ownerships.owner),
        ("Dependents", ownerships.owner, ownerships.dependent),
    ):
        newest_first = np.flatnonzero(mine == row)[::-1]
        latest = newest_first[np.unique(others[newest_first], return_index=True)[1]]
        page.listing(name, latest, partial(_ownership_cells, page, others), "*>")


def _ownership_cells(page: Explanation, others: Array, ownership: int) -> tuple[str, str]:
    ownerships = page.timeline.ownerships
    note = "former" if ownerships.until[ownership] != NONE else "controlling" * bool(ownerships.controlling[ownership])
    return page.object_link(others[ownership]), muted(note)
