"""How far each process's clock is from the API server's, by voting over intervals (as in Marzullo's algorithm).

The offset d is added to a log's stamps. A request from s to e and a logged reconcile from S to E of a related object
each suggest two intervals of offsets:

    containing   e - E <= d <= s - S      the reconcile sent the request
    waking       d = e - S, nearly        the request's change woke the reconcile

Each interval is a vote, and the offset that most votes cover wins. For example, a request from 10.052 to 10.055 and a
reconcile from 10.000 to 10.008 vote for 47 to 52 ms. Unrelated pairs scatter their votes, and true ones agree.

A rough vote looks far for peaks, and a fine vote settles each. Where a log has fine stamps but not the bounds of its
reconciles, the containing intervals are wide, so a last vote lines up its first lines with the responses before them.

Some offset always wins, so the winner must also beat "no offset" and every other peak, such as the aliases that a
periodic loop makes one period away. That is a paired test: with x the votes of a request for the winner less its votes
for the rival, z = sum(x) / sqrt(sum(x^2)) must be 2 or more. Otherwise the clock is left alone.

A busy process has one wide peak, and a throttled client's pace puts several summits on it. Those that the winner does
not beat stay as its aliases, and other evidence may choose among them: the clocks of other processes, and `lessons`.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from viewer.compiled import Arguments, run
from viewer.infer import parameters as params
from viewer.infer.evidence import Evidence, Weight, logs_only_end
from viewer.infer.identities import Identities
from viewer.infer.solution import with_reconciles_in_order
from viewer.model.arrays import (
    TimeIndex,
    distinct_rows,
    expand_ranges,
    first_that_holds,
    flags_at,
    group_ids,
    join,
    lookup,
    mask_of,
    paired,
    rank_in_group,
    rows_by_group,
    run_starts,
    sorted_order,
)
from viewer.model.objects import Role
from viewer.model.reconciles import ClockBasis, Link, Outcome
from viewer.model.table import NONE, Array, Duration, Flag, Number, Row, SmallNumber, Table, Time
from viewer.model.timeline import Timeline


class Aliases(Table):
    """Offsets that fit a process's clock about as well as the one that it was given."""

    process: Row
    offset: Number
    error: Duration
    share: Weight  # of the votes of the winner


def with_clocks(evidence: Evidence, identities: Identities, offsets: Mapping[str, int]) -> tuple[Evidence, Aliases]:
    """Move every process onto the audit clock. `offsets`, by source name, override the estimates."""
    timeline = evidence.timeline
    count, recording = len(timeline.processes), timeline.recording
    offset, error, basis = np.zeros(count, np.int64), np.full(count, NONE), np.full(count, ClockBasis.ASSUMED)
    for source, known in enumerate(recording.sources):
        if known.name in offsets:
            own = distinct_rows(timeline.lines.process[recording.logs.source == source])
            offset[own], basis[own] = offsets[known.name], ClockBasis.SET_BY_USER
    running = distinct_rows(timeline.controllers.process[timeline.reconciles.controller])
    unset, aliases = running[basis[running] == ClockBasis.ASSUMED], Aliases.of()
    if len(unset) and len(evidence.operations):
        election = _Election(evidence, identities)
        (offset[unset], error[unset], basis[unset]), aliases = election.estimate(unset)
        off = unset[offset[unset] != 0]
        winners = Aliases.of(len(off), process=off, offset=offset[off], error=error[off], share=1)
        winners, aliases = _in_common(winners, aliases)
        offset[winners.process], error[winners.process] = winners.offset, winners.error
        unclear, delay = np.flatnonzero(basis == ClockBasis.UNCLEAR), election.unknown_delay
        # First lines are compared only with what is nearby, so they cannot choose among aliases.
        further = _first_line_offsets(evidence, np.setdiff1d(unset, unclear), offset, delay)
        closer = (further != 0) & (abs(offset + further) > delay)
        offset[closer] += further[closer]
        error[closer], basis[closer] = 2 * params.FINE_STAMP + delay[closer], ClockBasis.ESTIMATED
        aliases = aliases.take(~closer[aliases.process])
        # Where other logs agree on an offset, it is the API server's clock that is off. That one guess has no aliases.
        if len(moved := np.sort(offset[(basis == ClockBasis.ESTIMATED) & (offset != 0)])):
            offset[unclear], error[unclear], basis[unclear] = election.confirm(unclear, moved[len(moved) // 2])
    processes = timeline.processes.updated(clock_offset=offset, clock_error=error, clock_basis=basis)
    timeline = replace(timeline, processes=processes)
    return replace(evidence, timeline=shifted(timeline, offset) if offset.any() else timeline), aliases


def _in_common(winners: Aliases, aliases: Aliases) -> tuple[Aliases, Aliases]:
    """The same, with each process left only the offsets that most others allow too, if it has any.

    Clocks are seldom off by the same amount, unless it is the API server's that is off.
    """
    every = Aliases.concat([winners, aliases])
    least, most = every.offset - every.error, every.offset + every.error
    others = np.searchsorted(np.sort(least), most, "right") - np.searchsorted(np.sort(most), least)
    row, own = join(every.process, every.process)  # a process's own offsets may overlap, and confirm nothing
    others -= np.bincount(row[(least[own] <= most[row]) & (most[own] >= least[row])], minlength=len(every))
    is_common = 2 * others > len(winners) - 1
    every = every.take(is_common | ~np.isin(every.process, every.process[is_common]))
    every = every.take(sorted_order(-every.share))
    is_best = rank_in_group(every.process) == 0
    return every.take(is_best), every.take(~is_best)


def shifted(timeline: Timeline, offset: Array) -> Timeline:
    """With each process's offset, in nanoseconds, added to the times of its lines and reconciles."""
    lines, reconciles = timeline.lines, timeline.reconciles
    moved = offset[timeline.controllers.process[reconciles.controller]]
    time = np.where(lines.time == NONE, NONE, lines.time + lookup(offset, lines.process, 0))
    reconciles = reconciles.updated(start=reconciles.start + moved, end=reconciles.end + moved)
    return with_reconciles_in_order(replace(timeline, lines=lines.updated(time=time)), reconciles)[0]


class _Voters(Table):
    """An operation, and a key that is related to its object. Ordered by process and operation."""

    process: Row
    operation: Row
    key: Row
    turn: SmallNumber  # its place in the process's sample, of which the rough vote takes only the first
    weight: Weight
    may_wake: Flag
    client: Row
    start: Time
    end: Time
    uncertainty: Duration


class _Bounds(NamedTuple):
    """Of reconciles or requests, by group and then start."""

    first: Array  # of each group, and last their number
    start: Array
    end: Array

    @classmethod
    def of(cls, group: Array, groups: int, start: Array, end: Array) -> "_Bounds":
        """`start` is in order."""
        order = sorted_order(group)
        return cls(_firsts(group[order], groups), start[order], end[order])


class _Election:
    """Chooses who votes on each process's clock. clocks.c counts the votes."""

    def __init__(self, evidence: Evidence, identities: Identities) -> None:
        timeline, operations = evidence.timeline, evidence.operations
        reconciles, controllers, count = timeline.reconciles, timeline.controllers, len(timeline.processes)
        before = np.where(controllers.has_exact_bounds, 0, params.UNLOGGED_EDGE)
        after, running = before + controllers.timestamp_resolution, distinct_rows(reconciles.controller)
        is_fine = mask_of(controllers.process[running[controllers.has_exact_bounds[running]]], count)
        least_after = np.full(count, after.max())
        np.minimum.at(least_after, controllers.process[running], after[running])

        voters = _choose_voters(evidence, identities, is_fine)
        process, client = _clients_to_try(timeline, identities, voters)
        # A watch's delay cannot be told from an offset of its size.
        watched = np.bincount(voters.process, np.where(voters.uncertainty, 1, -1), count) > 0
        self.unknown_delay = params.WATCH_DELAY * watched
        sent = np.flatnonzero(~operations.background & (operations.client != NONE))
        self._arguments = Arguments(
            params={name: value for name, value in vars(params).items() if isinstance(value, int | float)},
            voters=voters,
            of_key=_Bounds.of(evidence.key, len(evidence.keys), reconciles.start, reconciles.end),
            of_process=_Bounds.of(controllers.process[reconciles.controller], count, reconciles.start, reconciles.end),
            of_client=_Bounds.of(
                operations.client[sent], len(timeline.clients), operations.start[sent], operations.end[sent]
            ),
            tried_clients=client.astype(np.int32),
            # By key: how far a reconcile may reach beyond its bounds.
            before=before[evidence.keys.controller],
            after=after[evidence.keys.controller],
            # By process.
            first_voter=_firsts(voters.process, count),
            first_tried=_firsts(process, count),
            named=identities.named,
            is_fine=is_fine,
            edge=np.where(is_fine, 0, params.UNLOGGED_EDGE),
            reach=params.PEAK_WIDTH + 2 * least_after,
            unknown_delay=self.unknown_delay,
        )

    def estimate(self, processes: Array) -> tuple[tuple[Array, Array, Array], Aliases]:
        """The offset, its error and its basis, for each of these; and their aliases."""
        found = run("estimate_clocks", self._arguments, processes=processes)
        aliases = {name: found[f"aliases.{name}"] for name in Aliases.columns()}
        return _estimates(found), Aliases.of(len(aliases["process"]), **aliases)

    def confirm(self, processes: Array, offset: int) -> tuple[Array, Array, Array]:
        """Those three, where the one offset to choose from is suggested by other evidence."""
        return _estimates(run("confirm_clocks", self._arguments, processes=processes, suggested=offset))


def _estimates(found: Mapping[str, Array]) -> tuple[Array, Array, Array]:
    bases = [(found["is_estimated"], ClockBasis.ESTIMATED), (found["is_unclear"], ClockBasis.UNCLEAR)]
    return found["offset"], found["error"], first_that_holds(bases, ClockBasis.ASSUMED)


def _firsts(group: Array, groups: int) -> Array:
    """Where each group begins in a sorted column, and last where the column ends."""
    return np.searchsorted(group, np.arange(groups + 1))


def _choose_voters(evidence: Evidence, identities: Identities, is_fine: Array) -> _Voters:
    timeline, operations = evidence.timeline, evidence.operations
    related = evidence.related.take(evidence.related.link <= Link.NAMED_AFTER)
    # From here on, keys are numbered by time, since their own order is that in which the files were read.
    first = np.sort(group_ids(evidence.key)[1])
    keys, process = evidence.key[first], timeline.controllers.process[timeline.reconciles.controller[first]]
    key, link = join(timeline.reconciles.object[first], related.subject)
    order = sorted_order(related.link[link], key)
    key, other = key[order], related.other[link[order]]
    few = rank_in_group(paired(process[key], other)) < params.VOTING_KEYS
    rows = np.flatnonzero(~operations.background)
    rows = rows[rank_in_group(operations.object[rows]) < params.SAMPLE]
    link, row = join(other[few], operations.object[rows])
    once = group_ids(key[few][link], row)[1]
    key, operation = key[few][link[once]], rows[row[once]]

    # Several requests of each key, as its first is seldom its own; but not all, as a hot key fits any offset.
    order = sorted_order(rank_in_group(key) // params.VOTING_REQUESTS)
    turn = rank_in_group(process[key[order]])
    sample, turn = order[turn < params.SAMPLE], turn[turn < params.SAMPLE]
    order = sorted_order(process[key[sample]], operation[sample])
    key, operation, turn = key[sample[order]], operation[sample[order]], turn[order]

    process, sampled = process[key], operations.take(operation)
    # A watch gives a write no length, so one of the process's own would both lie in a reconcile and wake that one.
    is_program = flags_at(timeline.clients.role == Role.CONTROLLER, sampled.client)
    ambiguous = (sampled.time_uncertainty > 0) & is_program & is_fine[process]
    ambiguous[ambiguous] = identities.possible[process[ambiguous], sampled.client[ambiguous]]
    return _Voters.of(
        len(key),
        process=process,
        operation=operation,
        key=keys[key],
        turn=turn,
        weight=1 / np.sqrt(np.bincount(evidence.key)[keys[key]]),
        may_wake=(sampled.change != NONE) & ~ambiguous,
        client=sampled.client,
        start=sampled.start,
        end=sampled.end,
        uncertainty=sampled.time_uncertainty,
    )


def _clients_to_try(timeline: Timeline, identities: Identities, voters: _Voters) -> tuple[Array, Array]:
    """Pairs of a process, in order, and a client whose requests may be its own. NONE is all its named ones together.

    A busy process contains others' requests by chance, so each unnamed client votes alone.
    """
    voters, programs = voters.take(voters.client != NONE), timeline.clients.role == Role.CONTROLLER
    pair, first = group_ids(voters.process, voters.client)
    first = first[np.lexsort((first, -np.bincount(pair, voters.weight)))]
    process, client = voters.process[first], voters.client[first]
    # In a test suite the controllers may run as the test's own client.
    tried = identities.possible[process, client] & ~identities.named[process, client]
    tried &= programs[client] | ~programs.any()
    tried[tried] = rank_in_group(process[tried]) < params.CLIENTS_TRIED
    # With no client at all, the votes for waking are left.
    named = np.flatnonzero(identities.named.any(axis=1) | ~mask_of(process[tried], len(timeline.processes)))
    process, client = np.append(named, process[tried]), np.append(np.full(len(named), NONE), client[tried])
    order = sorted_order(process)
    return process[order], client[order]


def _first_line_offsets(evidence: Evidence, processes: Array, offset: Array, unknown_delay: Array) -> Array:
    """By process: what to add to `offset` so that first lines come just after responses for related objects.

    It is 0 where that is unclear, where bounds are exact, and for all but these `processes`.
    """
    controllers, reconciles = evidence.timeline.controllers, evidence.timeline.reconciles
    wanted = mask_of(np.setdiff1d(processes, controllers.process[controllers.has_exact_bounds]), len(offset))
    is_fine = wanted[controllers.process] & (controllers.timestamp_resolution <= params.FINE_STAMP)
    # A lone line of success may come at any fixed time after its event, which would pass for an offset.
    only_end, further = logs_only_end(reconciles), np.zeros_like(offset)
    rows = np.flatnonzero(is_fine[reconciles.controller] & (~only_end | (reconciles.outcome == Outcome.ERROR)))
    if not len(rows):
        return further
    process = controllers.process[reconciles.controller[rows]]
    sampled = rank_in_group(process) % (np.bincount(process) // params.SAMPLE + 1)[process] == 0
    rows, process = rows[sampled], process[sampled]
    # A first line answers an event, which takes a while to arrive. A lone error answers a response.
    line = reconciles.start[rows] + offset[process] - params.STAMP_SLACK - params.EVENT_LEAD * ~only_end[rows]
    key, linked = evidence.close_links()
    pair, operation = join(linked, evidence.operations.object)
    response, reach, most = evidence.operations.end[operation], params.FIRST_LINE_REACH, params.FIRST_LINE_REQUESTS
    index = TimeIndex(key[pair], response)
    first, middle, last = (index.position(evidence.key[rows], line + shift) for shift in (-reach, 0, reach))
    voter, place = expand_ranges(np.maximum(first, middle - most), np.minimum(last, middle + most))
    lead, tolerance = response[index.order[place]] - line[voter], np.maximum(params.FINE_STAMP, unknown_delay // 2)
    once = run_starts(voter, lead // (2 * tolerance[process[voter]]))
    lead, lines = lead[once], np.bincount(process)
    for each, own in enumerate(rows_by_group(process[voter[once]])):
        if len(own):
            further[each] = _common_lead(np.sort(lead[own]), tolerance[each], lines[each])
    return further


def _common_lead(lead: Array, tolerance: int, lines: int) -> int:
    """The time from a line to a response on which enough of these, in order, agree; or else 0."""

    def votes_at(offsets: Array | int) -> Array:
        return np.searchsorted(lead, offsets + tolerance, "right") - np.searchsorted(lead, offsets - tolerance)

    offsets = np.concatenate([lead - tolerance, lead + tolerance + 1])
    totals = votes_at(offsets)
    best = offsets[totals.argmax()]
    # Evenly spaced requests, as from a throttled client, give many offsets about the same support.
    rival = totals[abs(offsets - best) > max(params.LINE_JITTER, 3 * tolerance)].max(initial=0)
    needed = max(params.FIRST_LINE_SHARE * lines, max(2 * votes_at(0), rival) + params.MIN_VOTERS)
    return int(np.median(lead[abs(lead - best) <= tolerance])) if totals.max() >= needed else 0
