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
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from viewer.infer import parameters as params
from viewer.infer.evidence import Evidence, logs_only_end
from viewer.infer.identities import Identities
from viewer.infer.solution import with_reconciles_in_order
from viewer.model.arrays import (
    TimeIndex,
    distinct_rows,
    expand_ranges,
    flags_at,
    group_ids,
    join,
    lookup,
    rank_in_group,
    run_starts,
)
from viewer.model.objects import Role
from viewer.model.reconciles import ClockBasis, Link, Outcome
from viewer.model.table import NONE, Array, Duration, Probability, Row, Table
from viewer.model.timeline import Timeline


def with_clocks(evidence: Evidence, identities: Identities, offsets: Mapping[str, int]) -> Evidence:
    """Move every process onto the audit clock. `offsets`, by source name, override the estimates."""
    timeline = evidence.timeline
    count, recording = len(timeline.processes), timeline.recording
    offset, error, basis = np.zeros(count, np.int64), np.full(count, NONE), np.full(count, ClockBasis.ASSUMED)
    for source, known in enumerate(recording.sources):
        if known.name in offsets:
            own = distinct_rows(timeline.lines.process[recording.logs.source == source])
            offset[own], basis[own] = offsets[known.name], ClockBasis.SET_BY_USER
    running = distinct_rows(timeline.controllers.process[timeline.reconciles.controller])
    unclear = {}
    for process in running[(basis[running] == ClockBasis.ASSUMED) & (len(evidence.operations) > 0)]:
        estimator = ClockOffsetEstimator(evidence, identities, process)
        offset[process], error[process], basis[process] = estimator.estimate()
        further = _first_line_offset(evidence, process, offset[process], estimator.unknown_delay)
        # That step looks only nearby, so it cannot choose among aliases.
        if (
            further
            and basis[process] != ClockBasis.UNCLEAR
            and abs(offset[process] + further) > estimator.unknown_delay
        ):
            offset[process] += further
            error[process] = 2 * params.FINE_STAMP + estimator.unknown_delay
            basis[process] = ClockBasis.ESTIMATED
        if basis[process] == ClockBasis.UNCLEAR:
            unclear[process] = estimator
    # Where other logs agree on an offset, it is the API server's clock that is off. That one guess has no aliases.
    moved = np.sort(offset[(basis == ClockBasis.ESTIMATED) & (offset != 0)])
    for process, estimator in unclear.items() if len(moved) else ():
        offset[process], error[process], basis[process] = estimator.confirm(int(moved[len(moved) // 2]))
    processes = timeline.processes.updated(clock_offset=offset, clock_error=error, clock_basis=basis)
    timeline = replace(timeline, processes=processes)
    return replace(evidence, timeline=shifted(timeline, offset) if offset.any() else timeline)


def shifted(timeline: Timeline, offset: Array) -> Timeline:
    """With each process's offset, in nanoseconds, added to the times of its lines and reconciles."""
    lines, reconciles = timeline.lines, timeline.reconciles
    moved = offset[timeline.controllers.process[reconciles.controller]]
    time = np.where(lines.time == NONE, NONE, lines.time + lookup(offset, lines.process, 0))
    reconciles = reconciles.updated(start=reconciles.start + moved, end=reconciles.end + moved)
    return with_reconciles_in_order(replace(timeline, lines=lines.updated(time=time)), reconciles)[0]


class Estimate(NamedTuple):
    offset: int
    error: int
    basis: ClockBasis


class Plateau(NamedTuple):
    """A range of offsets that do about equally well."""

    least: int
    most: int
    votes: float
    share_at_zero: float

    @property
    def middle(self) -> int:
        return (self.least + self.most) // 2


class Votes(Table):
    """Each for the offsets from `least` to `most`."""

    least: Duration
    most: Duration
    weight: Probability
    operation: Row
    uncertainty: Duration  # of the operation's time, by which each end was moved out

    def tally(self) -> tuple[Array, Array]:
        """Offsets, and the votes from each to the next."""
        offsets = np.concatenate([self.least, self.most + 1])
        order = np.argsort(offsets, kind="stable")
        return offsets[order], np.cumsum(np.concatenate([self.weight, -self.weight])[order], dtype=float)

    def at(self, offset: int) -> Array:
        return (self.least <= offset) & (offset <= self.most)

    def once_each(self) -> "Votes":
        """With one vote per operation at any offset, however many reconciles it fits there."""
        votes = self.take(np.lexsort((-self.weight, self.least, self.operation)))
        unvoted = np.where(run_starts(votes.operation), votes.least, np.roll(votes.most, 1) + 1)
        votes = votes.updated(least=np.maximum(votes.least, unvoted), most=np.maximum(votes.most, unvoted - 1))
        return votes.take(votes.least <= votes.most)

    def plateau(self, least: int, most: int) -> Plateau | None:
        """The offsets around the best one in this range that do nearly as well."""
        offsets, totals = self.tally()
        near = np.flatnonzero((offsets[1:] >= least) & (offsets[:-1] <= most))
        if not len(near):
            return None
        best = near[totals[near].argmax()]
        if len(np.unique(self.operation[self.at(offsets[best])])) < params.MIN_VOTERS:
            return None
        enough = max(params.PLATEAU_SHARE * totals[best], totals[best] - params.PLATEAU_VOTES)
        worse = np.flatnonzero(np.append(0, totals) < enough)
        after = np.searchsorted(worse, best + 1)
        at_zero = float((self.weight[self.at(0)].sum() + params.VOTES_FOR_ZERO) / totals[best])
        return Plateau(int(offsets[worse[after - 1]]), int(offsets[worse[after] - 1]), totals[best], at_zero)


class _Candidate(NamedTuple):
    found: Plateau
    voters: Array  # the clients whose requests it takes for the process's own
    tally: tuple[Array, Array]  # of the rough vote


def _all_votes(containing: Votes, waking: Votes) -> Votes:
    """With further votes for the offsets at which a request is the first or the last thing that its reconcile does."""
    half = containing.updated(weight=containing.weight / 2)
    edge = params.EDGE + 2 * half.uncertainty
    first = half.updated(most=np.minimum(half.most, half.least + edge))
    last = half.updated(least=np.maximum(half.least, half.most - edge))
    return Votes.concat([containing, first, last, waking])


def _is_clear(lead: Array) -> bool:
    """Whether these differences in votes, one for each operation, add up to more than chance would give."""
    return bool(lead.any() and lead.sum() >= params.MIN_LEAD * np.linalg.norm(lead))


def _believable(votes: Votes) -> tuple[Array, Array]:
    """The tally, with no votes for an offset that is too large for a clock and is no time zone."""
    offsets, totals = votes.tally()
    off_zone = abs((offsets + params.ZONE_STEP // 2) % params.ZONE_STEP - params.ZONE_STEP // 2)
    return offsets, np.where((abs(offsets) > params.MAX_OFFSET) & (off_zone > params.CLOCK_SLACK), 0, totals)


class ClockOffsetEstimator:
    def __init__(self, evidence: Evidence, identities: Identities, process: int) -> None:
        self.timeline = timeline = evidence.timeline
        self.operations = operations = evidence.operations
        self.named, self.possible = identities.named[process], identities.possible[process]
        reconciles, controllers = timeline.reconciles, timeline.controllers
        related = evidence.related.take(evidence.related.link <= Link.NAMED_AFTER)
        self.rows = np.flatnonzero(controllers.process[reconciles.controller] == process)
        self.index = TimeIndex(evidence.key[self.rows], reconciles.start[self.rows])
        keys, first, counts = np.unique(evidence.key[self.rows], return_index=True, return_counts=True)

        key, link = join(reconciles.object[self.rows[first]], related.subject)
        # By closeness and time, since the order of the keys is that in which the files were read.
        order = np.lexsort((first[key], related.link[link]))
        key, link = key[order], link[order]
        few = rank_in_group(related.other[link]) < params.VOTING_KEYS
        foreground = np.flatnonzero(~operations.background)
        link, operation = join(related.other[link[few]], operations.object[foreground])
        key, operation = key[few][link], foreground[operation]
        once = group_ids(operation, key)[1]
        # Several requests of each key, as its first is seldom its own; but not all, as a hot key fits any offset.
        turn = rank_in_group(key[once]) // params.VOTING_REQUESTS
        sample = once[np.lexsort((first[key[once]], turn))[: params.SAMPLE]]
        self.key, self.operation, self.weight = keys[key[sample]], operation[sample], 1 / np.sqrt(counts[key[sample]])

        controller = reconciles.controller[self.rows]
        self.is_fine = controllers.has_exact_bounds[controller].any()
        self.before = np.where(controllers.has_exact_bounds[controller], 0, params.UNLOGGED_EDGE)
        self.after = self.before + controllers.timestamp_resolution[controller]
        self.reach = params.PEAK_WIDTH + 2 * int(self.after.min())
        # A watch's delay cannot be told from an offset of its size.
        uncertainty = operations.time_uncertainty[self.operation]
        self.unknown_delay = params.WATCH_DELAY * bool(2 * np.count_nonzero(uncertainty) > len(uncertainty))

    def estimate(self) -> Estimate:
        containing, waking = self._votes(0, params.FAR_RECONCILES, params.ROUGH_SAMPLE)
        tried = []
        for voters in self._voters():
            tally = _believable(_all_votes(self._of_clients(containing, voters), waking))
            guesses = [0, *self._peaks(*tally)]
            tried += [_Candidate(found, voters, tally) for guess in guesses if (found := self._refined(guess, voters))]
        if not tried:
            return Estimate(0, NONE, ClockBasis.ASSUMED)
        if self.is_fine and self.named.any():
            # A fixed delay between two controllers passes for waking, but the process's own requests must fit too.
            held = np.array([self._contained(each.found.middle, self.named) for each in tried])
            tried = list(compress(tried, held >= params.PASSABLE_SHARE * held.max()))
        # Most clocks agree, so no offset is applied that the votes do not demand.
        as_good = params.NEARLY_ALL_SHARE if self.is_fine else params.PASSABLE_SHARE
        enough = as_good * max(each.found.votes for each in tried)

        def preference(found: Plateau) -> tuple[bool, int, float]:
            votes = found.votes + params.VOTES_FOR_ZERO * (found.least <= 0 <= found.most)
            return votes < enough, abs(found.middle), -found.votes

        best = min(tried, key=lambda each: preference(each.found))
        if self.is_fine:
            # Long reconciles make one wide peak, on whose slopes the nearer guesses stop.
            least, most = best.found.least - self.reach, best.found.most + self.reach
            slope = [each for each in tried if least <= each.found.most and each.found.least <= most]
            best = max(slope, key=lambda each: each.found.votes)
        found = (self.is_fine and self._containing_more(best.voters, best.found.middle)) or best.found
        edge = int(self.before.min())
        is_near = found.least - self.reach <= 0 <= found.most + self.reach
        if (is_near and found.share_at_zero >= as_good) or abs(found.middle) <= 2 * edge + self.unknown_delay:
            return Estimate(0, max(-found.least, found.most) + edge, ClockBasis.ESTIMATED)
        if not self._beats_rivals(best, tried):
            return Estimate(0, NONE, ClockBasis.UNCLEAR)
        return Estimate(found.middle, (found.most - found.least) // 2 + edge + self.unknown_delay, ClockBasis.ESTIMATED)

    def confirm(self, offset: int) -> Estimate:
        """Takes an offset that other evidence suggests, if it fits clearly better than none."""
        for voters in self._voters():
            if _is_clear(self._support(offset, voters) - self._support(0, voters)):
                return Estimate(offset, int(self.before.min()) + params.EDGE, ClockBasis.ESTIMATED)
        return Estimate(0, NONE, ClockBasis.UNCLEAR)

    def _voters(self) -> Iterator[Array]:
        """Masks of clients. A busy process contains others' requests by chance, so each unnamed client votes alone."""
        if self.named.any():
            yield self.named
        roles, clients = self.timeline.clients.role, self.operations.client[self.operation]
        # In a test suite the controllers may run as the test's own client.
        may_be_own = self.possible & ~self.named & ((roles == Role.CONTROLLER) | ~(roles == Role.CONTROLLER).any())
        weight = np.bincount(clients + 1, self.weight, len(roles) + 1)[1:] * may_be_own
        for client in np.argsort(-weight, kind="stable")[: min(params.CLIENTS_TRIED, np.count_nonzero(weight))]:
            yield np.arange(len(roles)) == client
        if not (self.named.any() or weight.any()):
            yield self.named  # nobody, which leaves the votes for waking

    def _peaks(self, offsets: Array, totals: Array) -> Iterator[int]:
        totals = totals.copy()
        for _ in range(params.PEAKS_TRIED):
            if not totals.any() or totals.max() < self.weight.min():
                break
            place = totals.argmax()
            peak = int(offsets[place] + min(np.diff(offsets[place : place + 2]).sum(), self.reach) // 2)
            totals[abs(offsets - peak) <= self.reach] = 0
            yield peak

    def _beats_rivals(self, best: _Candidate, tried: list[_Candidate]) -> bool:
        """Whether it has clearly more votes than no offset, and than any peak that a valley parts from its own."""
        offset, (offsets, totals) = best.found.middle, best.tally
        place = np.searchsorted(offsets, offset, "right") - 1
        valleys = offsets[totals < params.VALLEY_SHARE * lookup(totals, np.array([place]), 0)[0]]
        least = valleys[valleys < offset].max(initial=offsets.min(initial=offset)) - self.reach
        most = valleys[valleys > offset].min(initial=offsets.max(initial=offset)) + self.reach
        aliases = self._peaks(offsets, np.where((least <= offsets) & (offsets <= most), 0, totals))
        rivals = [(each, best.voters) for each in (0, *aliases)]
        rivals += [(each.found.middle, each.voters) for each in tried if not least <= each.found.middle <= most]
        support = self._support(offset, best.voters)
        return all(_is_clear(support - self._support(*rival)) for rival in rivals)

    def _contained(self, offset: int, voters: Array) -> float:
        votes = self._of_clients(self._votes(offset, params.NEAR_RECONCILES, params.SAMPLE)[0], voters)
        return float(votes.weight[(votes.least - params.EDGE <= offset) & (offset <= votes.most + params.EDGE)].sum())

    def _support(self, offset: int, voters: Array) -> Array:
        """The votes of each sampled operation for this offset."""
        containing, waking = self._votes(offset, params.NEAR_RECONCILES, params.SAMPLE)
        votes, sampled = _all_votes(self._of_clients(containing, voters), waking), np.unique(self.operation)
        return np.bincount(np.searchsorted(sampled, votes.operation), votes.weight * votes.at(offset), len(sampled))

    def _refined(self, guess: int, voters: Array) -> Plateau | None:
        containing, waking = self._votes(guess, params.NEAR_RECONCILES, params.SAMPLE)
        containing = self._of_clients(containing, voters)
        found = _all_votes(containing, waking).plateau(guess - self.reach, guess + self.reach)
        # Containing has sharp edges where a reconcile does little but wait for its requests.
        contained = found and containing.plateau(found.least - params.EDGE, found.most + params.EDGE)
        if found and contained and not self.is_fine:
            return contained._replace(votes=found.votes)
        if found and contained and contained.most - contained.least <= 2 * params.EDGE:
            return found._replace(least=contained.least, most=contained.most)
        return found

    def _containing_more(self, voters: Array, offset: int) -> Plateau | None:
        """Nearby offsets at which clearly more of the client's requests lie inside any reconcile at all.

        If its writes to related objects only wake reconciles, the vote slides these back to contain them.
        """
        operations, reconciles = self.operations, self.timeline.reconciles
        rows = np.flatnonzero(flags_at(voters, operations.client) & ~operations.background)
        if len(rows) < params.MIN_CONTAINED:
            return None
        rows = rows[:: len(rows) // params.SAMPLE + 1]
        tried = np.append(offset + np.linspace(-params.PEAK_WIDTH, params.PEAK_WIDTH, 81).astype(np.int64), 0)
        last = np.searchsorted(reconciles.start[self.rows], operations.start[rows] - tried[:, None]) - 1
        busy_until = lookup(np.maximum.accumulate(reconciles.end[self.rows]), last)
        contained = (operations.end[rows] - tried[:, None] <= busy_until + params.EDGE).mean(axis=1)
        if contained[len(tried) // 2 - 1] >= params.PASSABLE_SHARE * contained.max():
            return None
        best = [0] if contained[-1] == contained.max() else tried[contained == contained.max()]
        return Plateau(int(best[0]), int(best[-1]), contained.max(), contained[-1] / contained.max())

    def _of_clients(self, votes: Votes, voters: Array) -> Votes:
        return votes.take(flags_at(voters, self.operations.client[votes.operation])).once_each()

    def _votes(self, offset: int, nearest: int, sample: int) -> tuple[Votes, Votes]:
        """For the offsets at which a reconcile contains the request, and for those at which it wakes by it."""
        operations, reconciles = self.operations, self.timeline.reconciles
        key = self.key[:sample]
        middle = self.index.position(key, operations.start[self.operation[:sample]] - offset)
        pair, place = expand_ranges(
            np.maximum(middle - nearest, self.index.position(key, np.zeros_like(key))),
            np.minimum(middle + nearest, self.index.position(key + 1, np.zeros_like(key))),
        )
        own, operation = self.index.order[place], self.operation[pair]
        began, ended = reconciles.start[self.rows[own]], reconciles.end[self.rows[own]]
        uncertainty = operations.time_uncertainty[operation]
        before, after = (edge[own] + uncertainty for edge in (self.before, self.after))
        containing = Votes.of(
            len(pair),
            least=operations.end[operation] - ended - after - params.EVENT_LEAD,
            most=operations.start[operation] - began + before,
            weight=self.weight[pair],
            operation=operation,
            uncertainty=uncertainty,
        )
        waking = containing.updated(
            least=operations.end[operation] - began - after - params.EVENT_LEAD,
            most=operations.end[operation] - began + before + params.EVENT_LAG,
            weight=self.weight[pair] / 2,
        )
        # A watch gives a write no length, so one of the process's own would both lie in a reconcile and wake that one.
        roles = lookup(self.timeline.clients.role, operations.client[operation])
        ambiguous = (
            (uncertainty > 0) & (roles == Role.CONTROLLER) & flags_at(self.possible, operations.client[operation])
        )
        waking = waking.take((operations.change[operation] != NONE) & ~(ambiguous & self.is_fine)).once_each()
        return containing.take(containing.least <= containing.most), waking


def _first_line_offset(evidence: Evidence, process: int, offset: int, unknown_delay: int) -> int:
    """What to add to `offset` so that first lines come just after responses for related objects, or 0 if unclear."""
    controllers, reconciles, operations = (
        evidence.timeline.controllers,
        evidence.timeline.reconciles,
        evidence.operations,
    )
    own, tolerance = controllers.process == process, max(params.FINE_STAMP, unknown_delay // 2)
    rows = np.flatnonzero((own & (controllers.timestamp_resolution <= params.FINE_STAMP))[reconciles.controller])
    # A lone line of success may come at any fixed time after its event, which would pass for an offset.
    rows = rows[(~logs_only_end(reconciles) | (reconciles.outcome == Outcome.ERROR))[rows]]
    if not len(rows) or controllers.has_exact_bounds[own].any():
        return 0
    rows = rows[:: len(rows) // params.SAMPLE + 1]
    # A first line answers an event, which takes a while to arrive. A lone error answers a response.
    line = reconciles.start[rows] + offset - params.STAMP_SLACK - params.EVENT_LEAD * ~logs_only_end(reconciles)[rows]
    key, linked = evidence.close_links()
    pair, operation = join(linked, operations.object)
    index, reach, most = (
        TimeIndex(key[pair], operations.end[operation]),
        params.FIRST_LINE_REACH,
        params.FIRST_LINE_REQUESTS,
    )
    first, middle, last = (index.position(evidence.key[rows], line + shift) for shift in (-reach, 0, reach))
    voter, place = expand_ranges(np.maximum(first, middle - most), np.minimum(last, middle + most))
    lead = operations.end[operation[index.order[place]]] - line[voter]
    lead = lead[group_ids(voter, lead // (2 * tolerance))[1]]
    if not len(lead):
        return 0

    votes = Votes.of(len(lead), least=lead - tolerance, most=lead + tolerance, weight=1)
    offsets, totals = votes.tally()
    best = offsets[totals.argmax()]
    # Evenly spaced requests, as from a throttled client, give many offsets about the same support.
    rival = totals[abs(offsets - best) > max(params.LINE_JITTER, 3 * tolerance)].max(initial=0)
    needed = max(params.FIRST_LINE_SHARE * len(rows), max(2 * votes.at(0).sum(), rival) + params.MIN_VOTERS)
    return int(np.median(lead[votes.at(best)])) if totals.max() >= needed else 0
