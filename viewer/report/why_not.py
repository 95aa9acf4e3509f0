"""The answer to "why did it not reconcile?", as `stormscope why-not` and the inspector both give it."""

from typing import Final

import numpy as np

from viewer.model.arrays import group_ids, lookup, rows_by_group
from viewer.model.coverage import Shows
from viewer.model.items import ItemKind
from viewer.model.legible import listed
from viewer.model.objects import Effect, Failure, Part
from viewer.model.reconciles import Relation
from viewer.model.snapshot import Snapshot, Stage
from viewer.model.table import NONE
from viewer.model.units import format_duration
from viewer.queries.responses import (
    Reason,
    Responses,
    Unanswered,
    changes_around,
    responses_to,
    unanswered_changes,
)
from viewer.report.document import Rich, joined, muted, spelled, stacked, toned
from viewer.report.explanation import Explanation
from viewer.report.naming import NotFoundError, find_items
from viewer.report.page import Page
from viewer.report.wording import describe_request, logs_show, name_logs

QUESTION: Final = "Why did it not reconcile?"
_PARTS: Final = {
    Part.SPEC: "spec",
    Part.STATUS: "status",
    Part.LABELS: "label/annotation",
    Part.OWNERS: "owner",
    Part.FINALIZERS: "finalizer",
}
_EFFECTS: Final[dict[int, str]] = {
    Effect.CREATED: "creation",
    Effect.DELETING: "marking for deletion",
    Effect.DELETED: "deletion",
}
_REASONS: Final[dict[int, str]] = {
    Reason.NOT_RUNNING: "Its workers were not running then. Once they start, it reconciles every object.",
    Reason.NOT_LOGGED: "The logs cannot tell: its log has no line from then, so it may not cover that time.",
    Reason.BEFORE_THE_CUT: "This part of the logs cannot tell: the change is from before it, and only the object's "
    "state was kept.",
    Reason.NOT_WATCHED: "It probably does not watch {kind}: its start-up lines name only {watched}.",
    Reason.PREDICATE: "Probably a predicate{or_unwatched}: {share} in {logs} woke this controller.",
    Reason.MERGED: "It ran soon after for another cause, and a work queue merges what comes for one key. So nothing "
    "was missed, though the logs cannot tell whether this would have woken it.",
    Reason.MAYBE_NO_CHANGE: "The logs cannot tell: without its body, the write may have changed nothing, and that "
    "sends no watch event.",
    Reason.MAYBE_SILENT: "The logs cannot tell: its log does not show every reconcile, so it may have run in silence.",
    Reason.UNEXPLAINED: "Its log shows every reconcile, and {share} woke it. Look for a predicate on this value, a "
    "namespace or label filter on its cache, or busy workers.",
}
_NO_CHANGES: Final = "The logs cannot tell, as they show no changes. A recording or an audit log would."


def print_why_not(page: Page, snapshot: Snapshot, what: str) -> None:
    """Raises NotFoundError."""
    for number, item in enumerate(find_items(snapshot.timeline, what)):
        if item.kind is ItemKind.RECONCILE:
            raise NotFoundError(f"{what!r} is a reconcile that ran. Name an object, or the id of a write.")
        if number:
            page.gap()
        explanation = Explanation(snapshot, is_interactive=False)
        if item.kind is ItemKind.OBJECT:
            explanation.title("", snapshot.timeline.object_label(item.row))
            add_why_not_object(explanation, item.row)
        else:
            operation = explanation.operations.of_item(item)
            explanation.title("", describe_request(snapshot.timeline, operation))
            explanation.line(explanation.clock_of(operation), explanation.changed_fields(operation))
            add_why_not_write(explanation, operation)
        page.add(explanation)


def name_change_type(kind: str, effect: int, parts: int, count: int) -> str:
    """`status update`, `spec and owner updates`, `creations`."""
    if effect == Effect.DELETING and count != 1:
        return "markings for deletion"
    words = _PARTS | {Part.SPEC: "data"} if kind in ("ConfigMap", "Secret") else _PARTS
    what = listed([word for part, word in words.items() if parts & part])
    noun = _EFFECTS.get(effect) or f"{what} {'update' if effect == Effect.CHANGED else 'write'}".strip()
    return noun + "s" * (count != 1)


def add_why_not_write(page: Explanation, operation: int) -> None:
    """In the inspector, nothing where each key that it concerns was woken, or where it concerns none yet woke some."""
    operations, change = page.operations, int(page.operations.change[operation])
    if page.snapshot.stage < Stage.CAUSES or (page.is_interactive and not operations.is_write[operation]):
        return
    if change == NONE:
        page.section(QUESTION)
        page.line(f"{_stored_nothing(page, operation)}, so it sent no watch event.")
        return
    responses = responses_to(page.timeline, np.array([change]))
    shown = responses.take(responses.reason != Reason.WOKE) if page.is_interactive else responses
    if page.is_interactive and not len(shown) and (len(responses) or change in page.timeline.triggers.change):
        return
    page.section(QUESTION)
    if not len(responses):
        page.line(muted(_nobody(page, int(operations.object[operation]))))
    with page.some(QUESTION, len(shown), few=page.room(3)) as some:
        for row in range(len(shown))[some]:
            one = shown.take(np.array([row]))
            outcome = "It probably woke" if one.reason[0] == Reason.WOKE else "It probably did not wake"
            outcome = "It is not seen to wake" if _is_open(one) else outcome
            _add_answer(page, _sentence(outcome, _name_key(page, one)), _explain(page, one), _next_run(page, one))
    for each in unanswered_changes(page.timeline):
        if each.change == change:
            page.line(toned(f"Nothing answered this change of spec: {_lack_of_answer(page, each)}.", "warning"))


def add_why_not_object(page: Explanation, subject: int) -> None:
    """The changes to it and to its dependents, by type. The inspector leaves out the types that always woke it."""
    timeline, changes = page.timeline, page.timeline.changes
    if page.snapshot.stage < Stage.CAUSES:
        return
    add_unanswered(page, [each for each in unanswered_changes(timeline) if changes.object[each.change] == subject])
    around = changes_around(timeline, subject)
    responses = responses_to(timeline, around)
    responses = responses.take((responses.object == subject) | (changes.object[responses.change] == subject))
    of = changes.take(responses.change)
    types = group_ids(responses.controller, responses.object, timeline.objects.kind[of.object], of.effect, of.parts)[0]
    groups = sorted(map(responses.take, rows_by_group(types)), key=lambda each: -np.count_nonzero(each.reason))
    groups = [each for each in groups if len(each) and (each.reason.any() or not page.is_interactive)]
    if page.is_interactive and not groups:
        return
    page.section(QUESTION)
    if not groups:
        unchanged = f"{logs_show(timeline).capitalize()} no change to it, or to anything that it owns."
        unchanged = unchanged if timeline.coverage.includes(Shows.CHANGES) else _NO_CHANGES
        page.line(muted(_nobody(page, subject) if len(around) else unchanged))
    with page.some(QUESTION, len(groups), few=page.room(2)) as shown:
        for group in groups[shown]:
            _add_type(page, group, subject)


def add_unanswered(page: Explanation, found: list[Unanswered]) -> None:
    def cells(place: int) -> tuple[str]:
        write = page.operations.of_change(found[place].change)
        who = joined(page.clock_of(write), page.request_link(write), page.by_writer(write))
        return (stacked(who, page.changed_fields(write), toned(_lack_of_answer(page, found[place]), "warning")),)

    page.listing("Changes of spec that nothing answered", np.arange(len(found)), cells, "*", few=page.room(2))


def _add_type(page: Explanation, group: Responses, subject: int) -> None:
    timeline, changes, first = page.timeline, page.timeline.changes, int(group.change[0])
    kind = page.kind_of(changes.object[first])
    what = name_change_type(kind, changes.effect[first], changes.parts[first], len(group))
    if changes.object[first] != subject:
        what += f" of its {kind}"
    missed = group.take(group.reason != Reason.WOKE)
    woke = len(group) - len(missed)
    share = "none" if not woke else f"{woke:,}" if len(missed) else "each"
    share = f"{share} is seen to wake" if not woke and _is_open(missed) else f"{share} woke"
    if len(group) == 1:
        share = "it woke" if woke else "it is not seen to wake" if _is_open(missed) else "it probably did not wake"
    lines: list[str] = [_sentence(f"{len(group):,} {what}, and {share}", _name_key(page, group, subject))]
    reasons, counts = np.unique(missed.reason, return_counts=True)
    for place in np.argsort(-counts, kind="stable").tolist():
        alike = missed.take(missed.reason == reasons[place])
        write = page.operations.of_change(int(alike.change[-1]))
        last = spelled(
            page.link(page.clock_of(write), page.operations.item(write)),
            f"{page.clock_of(write)} [{timeline.strings[page.operations.id[write]]}]",
        )
        lead = muted(f"For {counts[place]:,}:" * bool(counts[place] < len(group)))
        lines.append(joined(lead, _explain(page, alike), muted("The last was at" if len(alike) > 1 else "At"), last))
    _add_answer(page, *lines)


def _add_answer(page: Explanation, head: str, *reasons: str) -> None:
    if page.is_interactive:
        page.paragraph(head, *reasons)
    else:
        page.line(head)
        page.table([("-", line) for line in reasons if line], "<*")


def _is_open(responses: Responses) -> bool:
    """Whether the logs leave it open that some of these woke their key after all."""
    undecided = Reason.NOT_LOGGED, Reason.BEFORE_THE_CUT, Reason.MERGED, Reason.MAYBE_SILENT
    return bool(np.isin(responses.reason, undecided).any())


def _sentence(*words: str) -> Rich:
    return joined(joined(*words), ".", by="")


def _name_key(page: Explanation, responses: Responses, subject: int = NONE) -> Rich:
    controller, key = page.controller_link(responses.controller[0]), int(responses.object[0])
    is_plain = key == subject or (subject == NONE and responses.relation[0] == Relation.OWN_OBJECT)
    return controller if is_plain else joined(controller, "for its owner", page.object_link(key))


def _explain(page: Explanation, alike: Responses) -> str:
    """For rows of one controller, type of change and reason."""
    timeline, changes, reason = page.timeline, page.timeline.changes, int(alike.reason[0])
    if reason == Reason.WOKE:
        return ""
    change, controller, seen, fired = (
        int(each[0]) for each in (alike.change, alike.controller, alike.seen, alike.fired)
    )
    kind, watches = page.kind_of(changes.object[change]), timeline.watches
    noun = f"{kind} {name_change_type(kind, changes.effect[change], changes.parts[change], seen)}"
    share = f"{f'about {fired:,}' if fired else 'none'} of the {seen:,} {noun}" if seen > 1 else "no other such change"
    watched = list(dict.fromkeys(timeline.strings.texts(watches.kind[watches.controller == controller])))
    or_unwatched = ", or no watch on this kind" * bool(alike.relation[0] != Relation.OWN_OBJECT and kind not in watched)
    words = _REASONS[reason].format(
        or_unwatched=or_unwatched, kind=kind, watched=listed(watched), share=share, logs=name_logs(timeline)
    )
    if reason == Reason.PREDICATE and changes.effect[change] == Effect.UNKNOWN:
        words += " Without bodies, they may also have changed nothing."
    if reason == Reason.PREDICATE and not timeline.controllers.verbose[controller]:
        words += " A reconcile that neither logs nor writes would not show."
    return words


def _next_run(page: Explanation, one: Responses) -> Rich:
    timeline, reconcile = page.timeline, int(one.reconcile[0])
    if reconcile == NONE:
        return muted(f"{logs_show(timeline).capitalize()} no later reconcile of it.")
    delay = max(0, int(timeline.reconciles.start[reconcile] - timeline.changes.latest[one.change[0]]))
    later = muted(f"{format_duration(delay)} later" if delay else "at once")
    return joined(
        muted("It ran" if one.reason[0] == Reason.WOKE else "It next ran"),
        joined(later, ":", by=""),
        page.reconcile_link(reconcile),
    )


def _nobody(page: Explanation, subject: int) -> str:
    """Why no key is concerned."""
    kind = page.kind_of(subject) or "such an object"
    if not len(page.timeline.controllers):
        return "The logs cannot tell, as none of them is a controller's."
    mapped = (lookup(page.timeline.changes.object, page.timeline.triggers.change) == subject) & (subject != NONE)
    words = f"No controller in {name_logs(page.timeline)} reconciles {kind} or an owner of this one."
    if mapped.any() and not page.is_interactive:
        return f"{words} Some of its changes may have woken other objects; 'stormscope why' lists those."
    return f"{words} Only a mapping function could pass the change on, and that shows only when it does."


def _stored_nothing(page: Explanation, operation: int) -> str:
    operations = page.operations
    if not operations.is_write[operation]:
        return "It is a read"
    if operations.failure[operation] != Failure.NOTHING:
        return "It failed"
    if operations.effect[operation] == Effect.DRY_RUN:
        return "It is a dry run"
    return f"It {'probably ' * (not operations.effect_known[operation])}changed nothing"


def _lack_of_answer(page: Explanation, unanswered: Unanswered) -> str:
    timeline, (change, controller, observed) = page.timeline, unanswered
    length = format_duration(timeline.coverage.end.max() - timeline.changes.latest[change])
    words = f"no {'reconcile and no ' * (controller != NONE)}status write in the {length} that followed"
    stale = f", and observedGeneration stays at {observed:,} of {timeline.changes.generation[change]:,}"
    return words + stale * (observed != NONE)
