"""Writes lost to a stale resourceVersion, and the change that each lost to.

One conflict may show as a 409 in the audit log and as several lines in the controller's log, so these are matched and
counted once. The winner is the last change to the object before the refusal, checked by resourceVersions where they
are shown. Its sender tells a rival from a sibling key, and from the key's own stale cache.
"""

from dataclasses import replace

import numpy as np

from viewer.infer import parameters as params
from viewer.model.arrays import (
    TimeIndex,
    first_that_holds,
    flags_at,
    group_ids,
    join,
    lookup,
    mask_of,
    previous_in_group,
    rank_in_group,
    sorted_order,
)
from viewer.model.objects import Failure, Role
from viewer.model.reconciles import SURE, Conflicts, Winner
from viewer.model.recording import Verb
from viewer.model.table import NONE, Array
from viewer.model.timeline import Timeline


def with_conflicts(timeline: Timeline) -> Timeline:
    conflicts = _find_losers(timeline)
    conflicts = conflicts.take(sorted_order(conflicts.time))
    return replace(timeline, conflicts=_with_winners(timeline, conflicts))


def _find_losers(timeline: Timeline) -> Conflicts:
    requests = timeline.requests
    # Losing a lease or an Event is how those are meant to work.
    rows = np.flatnonzero((requests.failure == Failure.STALE_VERSION) & ~requests.background)
    reported = _reported(timeline)
    match = _match(timeline, reported, rows)
    reconcile = requests.likely_sender[rows]
    told = (match != NONE) & (reported.reconcile != NONE)
    reconcile[match[told]] = reported.reconcile[told]
    refused = Conflicts.of(
        len(rows),
        time=requests.end[rows],
        object=requests.object[rows],
        resource=requests.resource[rows],
        request=rows,
        reconcile=reconcile,
        record=requests.record[rows],
    )
    return Conflicts.concat([refused, reported.take(match == NONE)])


def _reported(timeline: Timeline) -> Conflicts:
    """Other words for the same object in one reconcile retell a conflict. The same words again are a new one."""
    logs, lines, mentions = timeline.recording.logs, timeline.lines, timeline.conflict_mentions
    resource = timeline.objects.resource[mentions.object]
    mentions = mentions.take(~np.isin(resource, [timeline.strings.find(name) for name in ("leases", "events")]))
    mentions = mentions.take(sorted_order(lines.time[mentions.line]))
    line, time = mentions.line, lines.time[mentions.line]

    # A line outside any reconcile goes with the one just before it, and the line just after it with that.
    scope = np.where(
        lines.reconcile[line] != NONE, lines.reconcile[line], len(timeline.reconciles) + np.arange(len(line))
    )
    earlier = previous_in_group(group_ids(lines.process[line], mentions.object)[0])
    loose = lines.reconcile[line] == NONE
    retells = (earlier != NONE) & (loose | loose[earlier]) & (time - time[earlier] <= params.LINE_JITTER)
    retells &= logs.message[line] != logs.message[line[earlier]]
    for row in np.flatnonzero(retells).tolist():
        follower, leader = (row, earlier[row]) if loose[row] else (earlier[row], row)
        scope[follower] = scope[leader]

    attempt = rank_in_group(group_ids(scope, mentions.object, logs.message[line])[0])
    first = np.sort(group_ids(scope, mentions.object, attempt)[1])
    return Conflicts.of(
        len(first),
        time=time[first],
        object=mentions.object[first],
        resource=timeline.objects.resource[mentions.object[first]],
        reconcile=np.where(scope[first] < len(timeline.reconciles), scope[first], NONE),
        record=logs.record[line[first]],
    )


def _match(timeline: Timeline, reported: Conflicts, refused: Array) -> Array:
    """For each reported conflict, its place among the refused requests, or NONE."""
    requests, objects, reconciles = timeline.requests, timeline.objects, timeline.reconciles
    # An error text holds no namespace, so a name is all that can be compared.
    target = group_ids(
        np.concatenate([reported.resource, requests.resource[refused]]),
        np.concatenate([objects.name[reported.object], requests.name[refused]]),
    )[0]
    told, asked = target[: len(reported)], target[len(reported) :]

    # The error that ends a reconcile is about the last request that it lost.
    attempt = group_ids(target, np.concatenate([reported.reconcile, requests.sender[refused]]))[0]
    from_last = [rank_in_group(side[::-1])[::-1] for side in np.split(attempt, [len(reported)])]
    pair = group_ids(attempt, np.concatenate(from_last))[0]
    row, place = join(pair[: len(reported)], pair[len(reported) :])
    match = np.full(len(reported), NONE)
    match[row] = np.where(reported.reconcile[row] != NONE, place, NONE)

    rows, free = np.flatnonzero(match == NONE), np.flatnonzero(~mask_of(match, len(refused)))
    began = np.where(reported.reconcile != NONE, lookup(reconciles.start, reported.reconcile), reported.time)
    since, until = np.minimum(began, reported.time)[rows] - params.CLOCK_SLACK, reported.time[rows] + params.CLOCK_SLACK
    index = TimeIndex(asked[free], requests.end[refused[free]])
    places = _assign_places(*(index.position(told[rows], time) for time in (since, reported.time[rows] + 1, until)))
    match[rows] = lookup(free[index.order], places)
    return match


def _assign_places(low: Array, wanted: Array, high: Array) -> Array:
    """Give each asker a place of its own in [low, high): the last free one before `wanted`, or else the next."""
    earlier: dict[int, int] = {}
    later: dict[int, int] = {}

    def free(skips: dict[int, int], place: int) -> int:
        passed = []
        while place in skips:
            passed.append(place)
            place = skips[place]
        skips.update(dict.fromkeys(passed, place))
        return place

    places = np.full(len(low), NONE)
    for asker, (least, middle, most) in enumerate(zip(low.tolist(), wanted.tolist(), high.tolist(), strict=True)):
        place = free(earlier, middle - 1)
        place = place if place >= least else free(later, middle)
        if place < most:
            places[asker], earlier[place], later[place] = place, place - 1, place + 1
    return places


def _with_winners(timeline: Timeline, conflicts: Conflicts) -> Conflicts:
    if not len(conflicts):
        return conflicts
    winner, known = _winning_changes(timeline, conflicts)
    sender = lookup(timeline.changes.likely_sender, winner)
    by = np.where(winner != NONE, sender, _winning_reconciles(timeline, conflicts))
    conflicts = conflicts.updated(winner_change=winner, winner_known=known, winner_reconcile=by)
    raced = flags_at(_lost_by_several(timeline, conflicts) | _written_at_once(timeline, conflicts), conflicts.object)
    conflicts = conflicts.updated(winner_reconcile=np.where(_is_doubtful(timeline, conflicts, raced), NONE, by))
    return conflicts.updated(winner_kind=_kinds(timeline, conflicts, raced))


def _winning_changes(timeline: Timeline, conflicts: Conflicts) -> tuple[Array, Array]:
    """The last change before the refusal, or one whose response was still on its way."""
    requests, changes, lost = timeline.requests, timeline.changes, conflicts.request
    rows = np.flatnonzero(np.isin(changes.object, conflicts.object))
    index = TimeIndex(changes.object[rows], changes.latest[rows])
    before = lookup(rows, index.last_before(conflicts.object, conflicts.time))
    after = lookup(rows, index.first_from(conflicts.object, conflicts.time))
    after = np.where(lookup(changes.earliest, after) < conflicts.time, after, NONE)

    def version_sent(request: Array) -> Array:
        return lookup(timeline.recording.audit.sent_version, lookup(requests.event, request))

    def evidence(change: Array) -> Array:
        """2 if versions show that it came after what the loser had read, 0 if before, and 1 if they do not tell."""
        quoted, made = version_sent(lost), lookup(changes.version, change)
        newer = (quoted != NONE) & ((made > quoted) | (version_sent(lookup(changes.request, change)) >= quoted))
        return np.select([change == NONE, newer, (quoted != NONE) & (made != NONE)], [0, 2, 0], 1)

    # An update that succeeded on the same version may itself come second, so of equals the earlier one won.
    winner = np.where(evidence(after) > evidence(before), after, np.where(evidence(before) > 0, before, NONE))
    winner = np.where(conflicts.object != NONE, winner, NONE)
    # Where the audit log did not see the loser, it is no witness to a write of long before either.
    began = np.where(
        conflicts.reconcile != NONE, lookup(timeline.reconciles.start, conflicts.reconcile), conflicts.time
    )
    winner = np.where((lost == NONE) & (lookup(changes.latest, winner) < began - params.CACHE_LAG), NONE, winner)
    return winner, evidence(winner) == 2


def _winning_reconciles(timeline: Timeline, conflicts: Conflicts) -> Array:
    """Where no change is shown: a reconcile that was at work on the same object just then, and did not lose it."""
    reconciles, losers = timeline.reconciles, conflicts.reconcile
    # Stamps of a whole second, or reconciles that log nothing, leave too many suspects.
    precise = flags_at(timeline.controllers.has_exact_bounds[reconciles.controller], losers)
    rows = np.flatnonzero(precise & (conflicts.request == NONE))
    guess = np.full(len(conflicts), NONE)
    if not len(rows):
        return guess
    loser, contended, time = losers[rows], conflicts.object[rows], conflicts.time[rows]
    others = np.flatnonzero(~mask_of(losers, len(reconciles)))

    def suspect(among: Array, target: Array) -> Array:
        index = TimeIndex(target, reconciles.end[among])
        ended, running = (lookup(among, find(contended, time)) for find in (index.last_before, index.first_from))
        recent = (ended != NONE) & (reconciles.end[ended] >= reconciles.start[loser] - params.CACHE_LAG)
        return np.where(recent, ended, np.where(lookup(reconciles.start, running) < time, running, NONE))

    # A key that was seen to lose an object is known to write it. One that merely reconciles it may not.
    lost_by_key = np.full(len(reconciles), NONE)
    lost_by_key[timeline.keys[loser]] = contended
    writer = suspect(others, lost_by_key[timeline.keys[others]])
    bystanders = others[lost_by_key[timeline.keys[others]] != reconciles.object[others]]
    bystander = suspect(bystanders, reconciles.object[bystanders])
    is_sibling = (writer != NONE) & (timeline.keys[writer] != timeline.keys[loser])
    contested = _lost_by_several(timeline, conflicts)[contended]
    rules = [
        (is_sibling, writer),
        (~contested & (bystander == NONE), writer),
        (~contested & (writer == NONE), bystander),
    ]
    guess[rows] = first_that_holds(rules, NONE)
    return guess


def _is_doubtful(timeline: Timeline, conflicts: Conflicts, raced: Array) -> Array:
    """Within one client, a merely likely sender is no proof of a second controller, or of a lone key in a race."""
    requests, loser, winner = timeline.requests, conflicts.reconcile, conflicts.winner_reconcile
    same_client = lookup(requests.client, conflicts.request) == lookup(timeline.changes.writer, conflicts.winner_change)
    unsure = lookup(timeline.changes.sender_confidence, conflicts.winner_change, 1) < SURE
    controller, keys = timeline.reconciles.controller, timeline.keys
    stranger = lookup(controller, loser) != lookup(controller, winner)
    alone = raced & (lookup(keys, loser) == lookup(keys, winner))
    return same_client & unsure & (loser != NONE) & (stranger | alone)


def _kinds(timeline: Timeline, conflicts: Conflicts, raced: Array) -> Array:
    reconciles, requests, clients = timeline.reconciles, timeline.requests, timeline.clients
    loser, winner = conflicts.reconcile, conflicts.winner_reconcile
    both = (loser != NONE) & (winner != NONE)
    same_controller = lookup(reconciles.session, loser) == lookup(reconciles.session, winner)
    same_key = same_controller & (lookup(reconciles.object, loser) == lookup(reconciles.object, winner))
    losing, winning = (
        lookup(requests.client, conflicts.request),
        lookup(timeline.changes.writer, conflicts.winner_change),
    )
    by_person = lookup(clients.role, winning) == Role.PERSON
    rules = [
        (both & same_key, Winner.STALE_CACHE),
        (both & same_controller, Winner.SIBLING),
        (both | ((losing != winning) & (winning != NONE) & ((losing != NONE) | by_person)), Winner.RIVAL),
        (raced & (losing == winning), Winner.SIBLING),
        ((winning != NONE) & (losing == winning) & ~by_person, Winner.STALE_CACHE),
    ]
    return first_that_holds(rules, Winner.UNKNOWN)


def _lost_by_several(timeline: Timeline, conflicts: Conflicts) -> Array:
    """The objects that more than one key of a controller lost."""
    known = conflicts.take((conflicts.reconcile != NONE) & (conflicts.object != NONE))
    known = known.take(group_ids(known.object, timeline.keys[known.reconcile])[1])
    again = previous_in_group(group_ids(known.object, timeline.reconciles.controller[known.reconcile])[0]) != NONE
    return mask_of(known.object[again], len(timeline.objects))


def _written_at_once(timeline: Timeline, conflicts: Conflicts) -> Array:
    """The objects that one client sent two writes for at a time, which one key's reconciles never do."""
    requests = timeline.requests
    rows = np.flatnonzero((requests.verb >= Verb.UPDATE) & np.isin(requests.object, conflicts.object))
    before = lookup(rows, previous_in_group(group_ids(requests.object[rows], requests.client[rows])[0]))
    return mask_of(requests.object[rows[lookup(requests.end, before) > requests.start[rows]]], len(timeline.objects))
