"""Which reconcile made each change that only a watch shows, by a hidden Markov model over each object's changes.

A watch gives the order of an object's changes exactly, but their times only roughly: an event arrives some milliseconds
after its write, when a busy controller may be several reconciles further on. So the state of a change is its sender, or
nobody, and the weight of a reconcile r for a change that arrives at time a is

    fit * rate(type, length of r) * sum over stretches s of r:  share(type, s) * p(a | written in s)

`fit` says how the object is linked to the reconcile's own. A type is such as "a change of status by this manager, in
this controller". The transitions say that an object's changes are made in order, and that a reconcile seldom makes the
same change twice. Forward-backward gives the probabilities, from which rates, shares and the lag are learned.

For example, a hot loop runs reconciles 1, 2 and 3 back to back, and three changes of status arrive during the third
and just after it. By time alone they all fit the third. In order, and one each, they are those of 1, 2 and 3.
"""

from typing import NamedTuple

import numpy as np

from viewer.infer import parameters as params
from viewer.infer.deletions import deleted_by_anyone
from viewer.infer.evidence import Evidence, is_dated_by_arrival
from viewer.infer.matching.choices import Choices, best_choices, link_choices
from viewer.infer.running import RunningReconciles
from viewer.infer.solution import Senders
from viewer.model.arrays import flags_at, group_ids, lookup, mask_of, rank_in_group, rows_by_group, run_starts
from viewer.model.objects import Changes, Effect, Part
from viewer.model.reconciles import LIKELY, Link
from viewer.model.table import NONE, Array, Duration, Flag, Time
from viewer.model.units import MILLISECOND, SECOND
from viewer.timeline.watched import DELIVERY


class WatchedSenders(Senders):
    """A reconcile's bounds date its writes more finely than their arrival does."""

    stored: Time  # the best guess at when it was written
    spread: Duration  # the standard deviation of that guess


def find_watched_senders(evidence: Evidence) -> WatchedSenders:
    operations, shares = evidence.operations, evidence.client_shares
    anonymous = flags_at(deleted_by_anyone(evidence.timeline), operations.change)
    # An object that is created with no fields has no manager either.
    anonymous |= (operations.client == NONE) & (operations.effect == Effect.CREATED) & ~operations.background
    rows = np.flatnonzero(
        ((operations.creditable & (operations.client != NONE)) | anonymous) & (operations.request == NONE)
    )
    if not len(rows) or not shares.any():
        return WatchedSenders.of()
    habit = _habits(evidence)
    pairs = best_choices(_pairs(evidence, rows[lookup(np.any(shares, axis=0), operations.client[rows], 1) > 0]))
    outside = _outside_shares(evidence, habit, rows, pairs)
    pairs = pairs.take(outside[pairs.operation] < LIKELY)
    if not len(pairs):
        return WatchedSenders.of()

    writes = _WriteModel(evidence, pairs, habit[pairs.operation])
    chains = _Chains(evidence, pairs, habit, params.BACKGROUND_DENSITY * outside)
    for done in range(params.LEARNING_ROUNDS + 1):
        weighed = writes.weigh()
        probability = chains.posterior(weighed.weight, weighed.time)
        if done < params.LEARNING_ROUNDS:
            writes.learn(probability)
    return _best_senders(pairs, probability, weighed)


class _Pairs(Choices):
    """A change and a reconcile that may have made it."""

    arrival: Time
    dated: Flag  # the event arrived on time, so the lag of the watch applies
    held: Duration  # how much longer than usual it seems to have taken
    first: Time  # the write lies between these two times, if this reconcile sent it
    last: Time


class _Weighed(NamedTuple):
    """By pair."""

    weight: Array
    time: Array  # of the write before the arrival, in nanoseconds
    variance: Array


def _habits(evidence: Evidence) -> Array:
    """Numbers the operations so that those which one place in a program makes share a number."""
    operations = evidence.operations
    parts = lookup(evidence.timeline.changes.parts, operations.change)
    return group_ids(operations.client, operations.resource, operations.subresource, operations.effect, parts)[0]


def _held_back(changes: Changes) -> Array:
    """How long each event was held up. Writes to one object take turns, so those that arrive together had waited."""
    order = np.lexsort((changes.version, changes.object))
    subject, gap = changes.object[order], np.diff(changes.latest[order], prepend=0)
    opens = run_starts(subject) | (gap > params.QUICKEST_WRITE // 2)
    bunch = np.cumsum(opens) - 1
    behind = np.cumsum(np.bincount(bunch))[bunch] - np.arange(len(order)) - 1
    pace = np.minimum(gap[opens] / np.bincount(bunch), params.SLOWEST_BUNCH_PACE)[bunch]
    held = np.empty(len(order), np.int64)
    held[order] = behind * np.maximum(pace, 0)
    return held


def _pairs(evidence: Evidence, rows: Array) -> _Pairs:
    """Of these operations. One with no client may be any process's."""
    shares, client = evidence.client_shares, evidence.operations.client[rows]
    running, held = RunningReconciles(evidence, np.any(shares, axis=1)), _held_back(evidence.timeline.changes)
    changes = evidence.timeline.changes.take(evidence.operations.change[rows])
    dated, held = is_dated_by_arrival(changes), held[evidence.operations.change[rows]]
    since = np.where(dated, changes.latest - params.MAX_WATCH_LAG, changes.earliest)
    reach = (changes.latest - since) // 2
    order = np.argsort(since + reach, kind="stable")
    # An object is there before its reconcile, which seldom edits what was asked of it.
    asked = np.isin(changes.effect, (Effect.CREATED, Effect.DELETING)) | (changes.parts == Part.SPEC)
    found, processes = [], evidence.timeline.processes
    clock_error = np.where(processes.clock_offset, np.maximum(processes.clock_error, 0), 0)[running.process]
    for place, own in running.around((since + reach)[order], (since + reach)[order], reach[order]):
        row = order[place]
        last, length = running.end[own], np.maximum(running.end[own] - running.start[own], 1)
        first = running.start[own] + np.minimum(params.QUICKEST_WRITE, length // 2) - clock_error[own]
        first = np.maximum(first, since[row])
        fits = (first < np.minimum(last, changes.latest[row])) & (length + running.slack[own] > params.QUICKEST_WRITE)
        fits &= (client[row] == NONE) | (shares[running.process[own], client[row]] > 0)
        row, own, first, last, length = row[fits], own[fits], first[fits], last[fits], length[fits]
        choices = link_choices(evidence, rows[row], running.rows[own])
        fit = choices.fit * np.where(asked[row] & (choices.link == Link.ITSELF), params.OWN_SPEC_WEIGHT, 1)
        # A shorter reconcile has no time for a request. One that is far off only has to lose to the nearer ones.
        fit /= 1 + (params.QUICKEST_WRITE / length) ** 4
        due = changes.latest[row] - held[row]
        distance = np.maximum(due - last, first - due)
        fit *= 1 - _arrived_within(distance, params.WATCH_LAG * 8) * dated[row]
        columns = vars(choices) | {"fit": fit, "arrival": changes.latest[row], "dated": dated[row], "held": held[row]}
        found.append(best_choices(_Pairs.of(len(row), first=first, last=last, **columns)))
    return _Pairs.concat(found)


def _outside_shares(evidence: Evidence, habit: Array, rows: Array, pairs: _Pairs) -> Array:
    """For each operation, the share of those like it that no reconcile can have made."""
    operations = evidence.operations
    start = operations.start[rows]
    rows = rows[(start >= pairs.first.min(initial=2**62)) & (start <= pairs.arrival.max(initial=0))]
    near = pairs.arrival - pairs.last - pairs.held < DELIVERY
    fits = mask_of(pairs.operation[near], len(operations))[rows]
    count, outside = (np.bincount(habit[rows], weights, habit.max() + 1)[habit] for weights in (None, ~fits))
    usual = lookup(1 - evidence.client_shares.max(axis=0), operations.client, 0.5)
    return (outside + np.maximum(usual, 0.01)) / (count + 1)


def _arrived_within(time: Array, median: float | Array) -> Array:
    """The probability that an event reaches a recorded watch so soon after its write: a log-logistic distribution."""
    odds = (np.maximum(time, 0) / median) ** 2
    return odds / (1 + odds)


class _WriteModel:
    """How often reconciles make each type of change, at which point in their run, and how late the watch shows it."""

    def __init__(self, evidence: Evidence, pairs: _Pairs, habit: Array) -> None:
        times, controller = evidence.times, evidence.timeline.reconciles.controller
        self._pairs, self._lag = pairs, float(params.WATCH_LAG)
        self._type, first = group_ids(habit, controller[pairs.reconcile])
        # A cell is a type in reconciles of about one length, as short ones write less.
        length = np.log2(np.maximum(times.end - times.start, 1)).astype(np.int64)
        peers = group_ids(controller, length)[0]
        self._cell, cell_first = group_ids(self._type, peers[pairs.reconcile])
        self._cell_type = self._type[cell_first]
        self._cell_size = np.bincount(peers)[peers[pairs.reconcile[cell_first]]]
        self._type_size = np.bincount(controller)[controller[pairs.reconcile[first]]]
        self._rate = np.ones(len(cell_first))

        # [edge, pair]: how long before the arrival each stretch begins. The last is the very end of the reconcile.
        closing = np.maximum(pairs.last - params.QUICKEST_WRITE, (pairs.first + pairs.last) // 2)
        steps = np.linspace(0, 1, len(params.P_STRETCH))[:, None]
        quarters = pairs.arrival - pairs.first - steps * (closing - pairs.first)
        self._edges = np.vstack([quarters, pairs.arrival - pairs.last])
        self._prior = np.array(params.P_STRETCH)[:, None]
        self._shares = np.tile(self._prior, len(first))

    def weigh(self) -> _Weighed:
        parts = self._by_stretch(self._lag)
        density = parts.sum(axis=0) + 1e-30
        low, high = np.maximum(self._edges[1:], 0), np.maximum(self._edges[:-1], 0)
        time = np.clip(self._lag + self._pairs.held, low, high)
        mean = (parts * time).sum(axis=0) / density
        within = np.minimum((high - low) ** 2 / 12, self._lag**2)
        variance = (parts * ((time - mean) ** 2 + within)).sum(axis=0) / density
        return _Weighed(self._pairs.fit * self._rate[self._cell] * density, mean, variance)

    def learn(self, probability: Array) -> None:
        parts = self._by_stretch(self._lag)
        parts *= probability / (parts.sum(axis=0) + 1e-30)
        seen = np.array([np.bincount(self._type, row) for row in parts]) + params.STEP_PRIOR_COUNT * self._prior
        self._shares = seen / seen.sum(axis=0)

        usual = (np.bincount(self._type, probability) + 0.1) / (self._type_size + 1)
        rate = (np.bincount(self._cell, probability) + 2 * usual[self._cell_type]) / (self._cell_size + 2)
        # As odds, since a reconcile that is not chosen has then failed to make its usual change.
        self._rate = rate / (1 - np.minimum(rate, params.NEARLY_ALL_SHARE))

        lags = self._lag * np.array(params.LAG_STEPS)
        scores = [(probability * np.log(self._by_stretch(lag).sum(axis=0) + 1e-6)).sum() for lag in lags]
        self._lag = float(lags[np.argmax(scores)])

    def _by_stretch(self, lag: float) -> Array:
        """[stretch, pair]: the density per millisecond of being written there and arriving when it did."""
        # After a gap, any time within the bounds is as likely as another.
        pairs, edges = self._pairs, self._edges
        arrived = np.where(pairs.dated, _arrived_within(edges, lag + pairs.held), np.maximum(edges, 0) / SECOND)
        density = np.diff(arrived, axis=0) * MILLISECOND / np.minimum(np.diff(edges, axis=0), -1)
        return self._shares[:, self._type] * density


class _Chains:
    """The changes of each object in order, cut into pieces that are solved side by side. The last state is nobody."""

    def __init__(self, evidence: Evidence, pairs: _Pairs, habit: Array, nobody: Array) -> None:
        operations = evidence.operations
        sent, self._row = np.unique(pairs.operation, return_inverse=True)
        self._column, self._pairs = rank_in_group(self._row), pairs
        self._shape = len(sent), self._column.max() + 2
        subject = operations.object[sent]
        order = np.lexsort((evidence.timeline.changes.version[operations.change[sent]], subject))
        place = rank_in_group(subject[order]) % params.STEPS_PER_SEGMENT
        self._steps = [(order[rows], order[rows - 1]) for rows in rows_by_group(place)[1:]]
        self._habit, self._nobody = habit[sent], nobody[sent]
        self._reconcile = self._spread(pairs.reconcile, NONE)
        self._key = self._spread(evidence.key[pairs.reconcile], NONE)
        self._first, self._last = self._spread(pairs.first, 0), self._spread(pairs.last, 0)

    def posterior(self, weight: Array, before_arrival: Array) -> Array:
        """For each pair, the probability that its reconcile made its change."""
        weights, time = self._spread(weight, 0), self._spread(self._pairs.arrival - before_arrival.astype(np.int64), 0)
        weights[:, -1] = self._nobody
        forward, backward = _normalised(weights), np.ones(self._shape)
        transitions = [self._transitions(before, rows, time) for rows, before in self._steps]
        for (rows, before), allowed in zip(self._steps, transitions, strict=True):
            forward[rows] = _normalised(np.einsum("ni,nij->nj", forward[before], allowed) * weights[rows])
        for (rows, before), allowed in zip(self._steps[::-1], transitions[::-1], strict=True):
            backward[before] = _normalised(np.einsum("nij,nj->ni", allowed, weights[rows] * backward[rows]))
        return _normalised(forward * backward)[self._row, self._column]

    def _transitions(self, before: Array, rows: Array, time: Array) -> Array:
        """[piece, state of the earlier change, state of the later one]: how well the two go together."""
        earlier, later = self._reconcile[before, :, None], self._reconcile[rows, None]
        same_key = self._key[before, :, None] == self._key[rows, None]
        same_habit = (self._habit[before] == self._habit[rows])[:, None, None]
        length, impossible = (self._last[rows] - self._first[rows])[:, None], params.P_LOST**4
        rules: list[tuple[Array, Array | float]] = [
            ((earlier == NONE) | (later == NONE), 1),
            ((earlier == later) & (length < params.ROOM_FOR_TWO), impossible),
            (earlier == later, np.where(same_habit, params.UNTYPICAL_ORDER_WEIGHT, 1)),
            (
                (same_key & (later < earlier)) | (self._last[rows, None] < self._first[before, :, None]),
                impossible,
            ),
            (time[rows, None] < time[before, :, None], params.UNTYPICAL_ORDER_WEIGHT),
        ]
        return np.select([rule for rule, _ in rules], [weight for _, weight in rules], 1).astype(np.float32)

    def _spread(self, values: Array, blank: int) -> Array:
        table = np.full(self._shape, blank, values.dtype)
        table[self._row, self._column] = values
        return table


def _normalised(rows: Array) -> Array:
    return rows / rows.sum(axis=1, keepdims=True)


def _best_senders(pairs: _Pairs, probability: Array, weighed: _Weighed) -> WatchedSenders:
    row = group_ids(pairs.operation)[0]
    order = np.lexsort((-probability, row))
    best, sent = order[rank_in_group(row[order]) == 0], np.bincount(row, probability)
    share = probability / (sent[row] + 1e-30)
    mean = np.bincount(row, share * weighed.time)
    variance = np.bincount(row, share * (weighed.variance + (weighed.time - mean[row]) ** 2))
    senders = WatchedSenders.of(
        len(best),
        operation=pairs.operation[best],
        reconcile=pairs.reconcile[best],
        probability=probability[best],
        stored=pairs.arrival[best] - mean.astype(np.int64),
        spread=np.sqrt(variance),
    )
    return senders.take(probability[best] > 1 - sent)
