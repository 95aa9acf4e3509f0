"""The explanations of a client and of a controller: what each does, what comes of it, and what wakes it."""

from functools import partial
from typing import Final

import numpy as np

from viewer.findings.subjects import controller_subject, plural
from viewer.model.arrays import distinct_rows, group_ids, lookup, mask_of, rows_by_group
from viewer.model.coverage import Shows
from viewer.model.items import Item, ItemKind, Rows
from viewer.model.legible import listed, one_line, shortened
from viewer.model.masking import mask
from viewer.model.objects import Effect, Failure
from viewer.model.reconciles import LIKELY, Outcome, Relation, RuleBasis
from viewer.model.snapshot import Severity, Stage
from viewer.model.table import NONE, Array
from viewer.model.timeline import Span, Timeline
from viewer.model.units import SECOND, counted, counted_reconciles
from viewer.queries.operations import operations_of
from viewer.queries.programs import binary_of
from viewer.queries.responses import FEWEST_FOR_A_RULE, RARELY, are_ignored, unanswered_changes
from viewer.queries.writers import sending_processes
from viewer.report.document import dotted, joined, muted, spelled, stacked, toned
from viewer.report.explanation import Explanation, Highlight, add_findings
from viewer.report.findings import advice_of, headline_of
from viewer.report.findings.stories.phrases import pace_of
from viewer.report.why_not import add_unanswered, name_change_type
from viewer.report.wording import FAILURES, MANAGER_NOTE, describe_span, is_partial, logs_show, name_action, name_logs

_LONGEST_MESSAGE: Final = 200
_MOST_TOLD: Final = 3  # sorts of request, and findings, in the paragraph for a client's team
_LEAST_PART: Final = 0.2  # of a finding's requests and changes, for a client to have a part in it
_WHOSE: Final[dict[int, str]] = {
    Relation.OWN_OBJECT: "The {} that it reconciles",
    Relation.OWNER_REFERENCE: "{} that those own",
    Relation.SAME_NAME: "{} of the same name",
    Relation.MAPPING: "Other {}, through a mapping function",
}


def find_actors(timeline: Timeline, text: str) -> list[Item]:
    """The clients and controllers of that name. `client/` or `controller/` before it asks for only one sort."""
    sort, _, name = text.strip().partition("/")
    sort, name = (sort, name) if sort in ("client", "controller") else ("", text.strip())
    clients = [Item(ItemKind.CLIENT, row) for row in _clients_named(timeline, name)] if name else []
    controllers = np.flatnonzero((timeline.controllers.name == timeline.strings.find(name)) & bool(name)).tolist()
    return clients * (sort != "controller") + [Item(ItemKind.CONTROLLER, row) for row in controllers] * (
        sort != "client"
    )


def _clients_named(timeline: Timeline, name: str) -> list[int]:
    """By label, or else by user, by the end of that, by the program in the user agent, or by the name of a log."""
    clients, strings = timeline.clients, timeline.strings
    if exact := np.flatnonzero(clients.label == strings.find(name)).tolist():
        return list(exact)
    processes = np.flatnonzero(timeline.processes.label == strings.find(name))
    sent = np.isin(sending_processes(timeline), processes)
    logged = mask_of(operations_of(timeline).client[sent], len(clients)) | np.isin(clients.process, processes)
    return [
        row
        for row, user in enumerate(strings.texts(clients.user))
        if logged[row] or name in (user, user.rpartition(":")[2], binary_of(timeline, row))
    ]


# --- A client


def explain_client(page: Explanation, client: int) -> None:
    timeline, clients, operations = page.timeline, page.timeline.clients, page.operations
    # What was carried into a stretch from before it is a small sample, which would thin out the rates.
    is_within = np.maximum(operations.start, operations.end) >= (timeline.recording.cut.since or 0)
    rows = operations.in_time_order(np.flatnonzero((operations.client == client) & is_within))
    is_manager, label = bool(clients.manager_only[client]), timeline.client_label(client)
    page.title("Field manager" if is_manager else "Client", label)
    span = _span_of(page, rows)
    sent = Highlight(Rows(distinct_rows(operations.object[rows]), **operations.split(rows)), span)
    page.facts(
        ("User", page.strings[clients.user[client]]),
        ("Agent", "" if is_manager else page.strings[clients.agent[client]]),
        ("From", page.strings[clients.pod[client]]),
        ("Logs", _programs_behind(page, client, rows)),
        ("Made" if is_manager else "Sent", page.link(_total(page, rows), sent)),
        ("When", describe_span(span, dated=True) if len(rows) else ""),
        ("Rate", _rates(page, rows)),
    )
    if is_manager:
        page.line(muted(f"{MANAGER_NOTE} A watch shows no reads, deletions or failures; an audit log would."))
    findings = _findings_of(page, client)
    add_findings(page, findings)
    sorts = _largest_first(rows, operations.verb, operations.resource, operations.subresource, _watched_effects(page))
    page.listing("What it does", np.arange(len(sorts)), partial(_sort_cells, page, sorts), ">*>", "", page.room(6))
    _add_failures(page, rows, is_manager=is_manager)
    woken = _add_woken(page, rows)
    if len(rows):
        page.section("To send to its team")
        page.block(_paragraph(page, client, rows, sorts, woken, findings), "advice")


def _span_of(page: Explanation, rows: Array) -> Span:
    starts = page.operations.start[rows]
    return Span(int(starts.min()), int(starts.max())) if len(rows) else page.timeline.span


def _total(page: Explanation, rows: Array) -> str:
    requests = int(np.count_nonzero(page.operations.request[rows] != NONE))
    counts = (requests, "request"), (len(rows) - requests, "change")
    return " and ".join(counted(count, noun) for count, noun in counts if count) or "nothing"


def _pace(page: Explanation, rows: Array) -> str:
    """Nothing for a few, or for a burst that is too short to have a rate."""
    span = _span_of(page, rows)
    return pace_of(len(rows), span) if len(rows) >= FEWEST_FOR_A_RULE and span.length >= SECOND else ""


def _rates(page: Explanation, rows: Array) -> str:
    starts = page.operations.start[rows]
    peak = int((starts.searchsorted(starts + SECOND) - np.arange(len(rows))).max(initial=0))
    return f"{pace}, and up to {peak:,} in one second" if (pace := _pace(page, rows)) else ""


def _programs_behind(page: Explanation, client: int, rows: Array) -> str:
    timeline, sending = page.timeline, sending_processes(page.timeline)[rows]
    processes = distinct_rows(np.append(sending, timeline.clients.process[client])).tolist()
    names = page.strings.texts(timeline.processes.label[processes])
    if len(names) < 2:
        return "".join(names)
    shares = [
        f"{name} (about {np.count_nonzero(sending == row):,})" for name, row in zip(names, processes, strict=True)
    ]
    return f"{listed(shares)} share this name"


def _findings_of(page: Explanation, client: int) -> list[int]:
    operations, found = page.operations, []
    for place, finding in enumerate(page.snapshot.findings):
        clients = operations.client[operations.among(finding.proof)]
        if len(clients) and np.mean(clients == client) >= _LEAST_PART:
            found.append(place)
    return found


def _watched_effects(page: Explanation) -> Array:
    return np.where(page.operations.request == NONE, page.operations.effect, 0)


def _largest_first(rows: Array, *columns: Array) -> list[Array]:
    groups = rows_by_group(group_ids(*(column[rows] for column in columns))[0]) if len(rows) else []
    return sorted((rows[group] for group in groups), key=len, reverse=True)


def _name_sort(page: Explanation, rows: Array) -> str:
    """`list pods`, `patch deployments/status`, or without requests `change of pods/status`."""
    operations, first = page.operations, int(rows[0])
    resource = "/".join(
        filter(None, page.strings.texts(np.array([operations.resource[first], operations.subresource[first]])))
    )
    of = " of" * bool(operations.request[first] == NONE)
    return f"{name_action(page.timeline, first)}{of} {resource or 'other paths'}"


def _sort_cells(page: Explanation, sorts: list[Array], place: int) -> tuple[str, str, str]:
    operations, rows = page.operations, sorts[place]
    failed = np.count_nonzero(operations.failure[rows] != Failure.NOTHING)
    idle = np.count_nonzero(operations.effect[rows] == Effect.NO_OP)
    link = page.link(_name_sort(page, rows), operations.item(int(rows[-1])))
    notes = dotted(toned(f"{failed:,} failed" * bool(failed), "error"), muted(f"{idle:,} changed nothing" * bool(idle)))
    return muted(f"{len(rows):,} ×"), stacked(link, notes), muted(_pace(page, rows))


def _add_failures(page: Explanation, rows: Array, *, is_manager: bool) -> None:
    timeline, operations = page.timeline, page.operations
    failed = rows[operations.failure[rows] != Failure.NOTHING]
    sorts = _largest_first(failed, operations.code, operations.failure, operations.resource, operations.verb)

    def cells(place: int) -> tuple[str, str]:
        last = int(sorts[place][-1])
        message = page.strings[timeline.recording.audit.message[timeline.requests.event[last]]]
        what = joined(
            page.link(_name_sort(page, sorts[place]), operations.item(last)), _name_failure(page, last), by=": "
        )
        return muted(f"{len(sorts[place]):,} ×"), stacked(
            what, muted(shortened(one_line(mask(message)), _LONGEST_MESSAGE))
        )

    page.listing("Errors", np.arange(len(sorts)), cells, ">*", counted(len(failed), "request"), page.room(3))
    if not len(failed) and not is_manager:
        page.section("Errors")
        page.line(muted("None of its logged requests failed."))


def _name_failure(page: Explanation, operation: int) -> str:
    return f"{page.operations.code[operation]} {FAILURES[page.operations.failure[operation]]}"


def _add_woken(page: Explanation, rows: Array) -> int:
    """Returns how many reconciles its writes likely woke."""
    timeline, triggers, reconciles = page.timeline, page.timeline.triggers, page.timeline.reconciles
    behind = np.isin(triggers.change, distinct_rows(page.operations.change[rows])) & (triggers.confidence >= LIKELY)
    woken = distinct_rows(triggers.reconcile[behind])
    sorts = _largest_first(woken, reconciles.controller)

    def cells(place: int) -> tuple[str, str]:
        own = sorts[place]
        objects = distinct_rows(reconciles.object[own])
        span = Span(int(reconciles.start[own].min()), int(reconciles.end[own].max()))
        link = page.link(counted(len(objects), "object"), Highlight(Rows(objects, own), span))
        which = page.object_link(objects[0]) if len(objects) == 1 else link
        return muted(f"{len(own):,} ×"), joined(page.controller_link(reconciles.controller[own[0]]), "for", which)

    name = "What its writes likely woke"
    page.listing(name, np.arange(len(sorts)), cells, ">*", counted(len(woken), "reconcile"), page.room(4))
    if not len(woken) and page.operations.is_write[rows].any() and page.snapshot.stage >= Stage.CAUSES:
        page.section(name)
        unknown = "Unknown: none of these logs is a controller's."
        page.line(muted(f"No reconcile that {logs_show(timeline)}." if len(timeline.controllers) else unknown))
    return len(woken)


def _paragraph(page: Explanation, client: int, rows: Array, sorts: list[Array], woken: int, findings: list[int]) -> str:
    """It stands by itself, for someone who has not seen the logs."""
    timeline, operations, clients = page.timeline, page.operations, page.timeline.clients
    label, user, agent = (page.strings[column[client]] for column in (clients.label, clients.user, clients.agent))
    who = f"{label} ({', '.join(filter(None, [user and f'user {user}', agent and f'user agent {agent}']))}) sent"
    who = f"the field manager {label} made" if clients.manager_only[client] else who
    pace, span = _pace(page, rows), describe_span(_span_of(page, rows), dated=True)
    told = [f"{len(each):,} × {_name_sort(page, each)}" for each in sorts[:_MOST_TOLD]]
    parts = [
        f"{'From' if len(rows) > 1 else 'At'} {span}, {who} {_total(page, rows)}{f', {pace}' * bool(pace)}.",
        f"{'Most were' if sorts[_MOST_TOLD:] else 'That is'} {listed(told)}.",
    ]
    if len(failed := rows[operations.failure[rows] != Failure.NOTHING]):
        commonest = _largest_first(failed, operations.code, operations.failure)[0]
        share = "" if len(commonest) == len(failed) else f", {len(commonest):,} of them"
        parts.append(f"{len(failed):,} failed{share} with {_name_failure(page, int(commonest[0]))}.")
    if idle := int(np.count_nonzero(operations.effect[rows] == Effect.NO_OP)):
        parts.append(f"{counted(idle, 'write')} changed nothing.")
    if woken:
        parts.append(f"Its writes likely woke {counted(woken, 'reconcile')}.")
    if is_partial(timeline):
        parts.append("These figures cover only a part of the logs.")
    grave = [each for place in findings if (each := page.snapshot.findings[place]).severity > Severity.INFO]
    grave = ([each for each in grave if not each.parent_id] or grave)[:_MOST_TOLD]
    parts += [f"It has a part in this: {headline_of(timeline, each)}. {advice_of(timeline, each)}" for each in grave]
    return " ".join(parts)


# --- A controller


def explain_controller(page: Explanation, controller: int) -> None:
    timeline, controllers, reconciles = page.timeline, page.timeline.controllers, page.timeline.reconciles
    rows, operations = np.flatnonzero(reconciles.controller == controller), page.operations
    errors, workers = np.count_nonzero(reconciles.outcome[rows] == Outcome.ERROR), controllers.workers[controller]
    ran = counted_reconciles(len(rows), int(reconciles.silent[rows].sum())) + f", {errors:,} failed" * bool(errors)
    clients = distinct_rows(operations.client[lookup(reconciles.controller, operations.likely_sender) == controller])
    page.title("Controller", spelled(timeline.controller_label(controller), controller_subject(timeline, controller)))
    page.facts(
        ("Program", page.strings[timeline.processes.label[controllers.process[controller]]]),
        ("Kind", page.strings[controllers.kind[controller]]),
        ("Workers", "" if workers == NONE else f"{workers:,}"),
        ("Ran", ran),
        ("Writes as", joined(*map(page.client_link, clients.tolist()), by=", ")),
    )
    if not controllers.verbose[controller]:
        page.line(muted("Its log does not show every reconcile, so counts are rough."))
    add_findings(
        page, [at for at, each in enumerate(page.snapshot.findings) if np.isin(each.proof.reconciles, rows).any()]
    )
    _add_watches(page, controller)
    changed = lookup(timeline.objects.kind, timeline.changes.object, 0)
    kinds = np.append(timeline.objects.kind[distinct_rows(reconciles.object[rows])], controllers.kind[controller])
    if page.snapshot.stage >= Stage.CAUSES:
        add_unanswered(page, [each for each in unanswered_changes(timeline) if changed[each.change] in kinds])
    busiest = _largest_first(rows, reconciles.object)

    def cells(place: int) -> tuple[str, str]:
        return muted(f"{len(busiest[place]):,} ×"), page.object_link(reconciles.object[busiest[place][0]])

    page.listing("Most reconciled", np.arange(len(busiest)), cells, ">*", counted(len(busiest), "object"), 4)


def _add_watches(page: Explanation, controller: int) -> None:
    timeline, watches, name = page.timeline, page.timeline.watches, "What it was learned to watch"
    page.section(name)
    if stated := list(dict.fromkeys(page.strings.texts(watches.kind[watches.controller == controller]))):
        words = [{"": "a source that is not named", "channel": "a channel"}.get(kind, kind) for kind in stated]
        page.line(f"Its start-up lines name {', '.join(words)}.")
    rules = timeline.watch_rules.take(timeline.watch_rules.controller == controller)
    # Most changes nearby are none of its business, so one that is not its own counts only if it does wake it.
    is_near = np.isin(rules.relation, (Relation.OWN_OBJECT, Relation.OWNER_REFERENCE))
    rules = rules.take(is_near | ((rules.fired > RARELY * rules.seen) & (rules.fired >= FEWEST_FOR_A_RULE)))
    if not len(rules):
        lack = "Nothing can be learned without changes. A recording or an audit log shows those."
        if timeline.coverage.includes(Shows.CHANGES):
            lack = f"No change in {name_logs(timeline)} concerns it."
        page.line(muted(lack if page.snapshot.stage >= Stage.CAUSES else "The causes are not worked out yet."))
        return

    ignored = are_ignored(timeline, rules.controller, rules.seen, rules.fired)

    def cells(row: int) -> tuple[str, str]:
        seen, fired = int(rules.seen[row]), round(float(rules.fired[row]))
        what = name_change_type(page.strings[rules.kind[row]], rules.effect[row], rules.parts[row], 2)
        note = toned("probably ignored" * bool(ignored[row]), "warning")
        return stacked(what, note), muted(f"{fired:,} of {seen:,} woke it")

    sources = rows_by_group(group_ids(rules.relation, rules.kind)[0])
    with page.some(name, len(sources), few=page.room(4)) as shown:
        for rows in sources[shown]:
            source = _WHOSE[rules.relation[rows[0]]].format(plural(page.strings[rules.kind[rows[0]]]))
            page.line(toned(source, "strong"))
            page.table(map(cells, rows[np.argsort(-rules.seen[rows], kind="stable")].tolist()), "*>")
    rough = " A reconcile that neither logs nor writes would not show."
    rough *= bool((rules.basis == RuleBasis.ESTIMATED_BOUNDS).any())
    page.line(muted(f"The counts are inferred from timing. A change counts once for each object it could wake.{rough}"))
