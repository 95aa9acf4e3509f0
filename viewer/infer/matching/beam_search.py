"""Which reconcile sent each request, by beam search over a Markov model of each reconcile's requests.

A reconcile sends one request at a time, in a habitual order and at a habitual pace. Requests and the ends of reconciles
form one sequence of *steps*. Each step is given to one of the reconciles that were running, or to none, to maximise

    sum over steps of   log fit + log P(type | the reconcile's last type) + log p(pause since its last step | type)

`fit` says how the request's object is linked to the reconcile's own. A step's type is such as "failed patch of a
dependent Secret". Order and pauses are learned by searching a sample, counting, and searching again (Viterbi training).

For example, reconciles A and B both run when a shared Secret is patched at 5 ms. A's last response came at 4.6 ms,
and B is waiting for one until 9 ms. A pause of 0.4 ms is far likelier than an overlap, so A sent it.

A hypothesis holds the last step of each running reconcile. Histories that agree in those have the same future, and are
merged, so that the beam is not spent on pasts that no longer matter. Forward-backward over what is left says how sure
each step of the best history is.

Time is mirrored, so the search meets each reconcile's last request first. That is as a rule a write to its own status,
which names the sender; forwards, a mix-up would show only seconds later. The steps are cut into segments, which are
searched apart, so that a sample of them can be learned from and several threads can share the rest.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from viewer.compiled import Arguments, run
from viewer.infer import parameters as params
from viewer.infer.evidence import Evidence, Weight
from viewer.infer.matching.choices import Choices, best_choices, link_choices, with_known_uses
from viewer.infer.running import RunningReconciles
from viewer.infer.solution import Senders
from viewer.infer.waits import throttling_lines
from viewer.model.arrays import (
    TimeIndex,
    distinct_rows,
    group_ids,
    lookup,
    mask_of,
    no_rows,
    previous_in_group,
    run_starts,
    sorted_order,
)
from viewer.model.objects import Failure
from viewer.model.recording import Mark
from viewer.model.table import NONE, Array, Row, SmallNumber, Table, Time
from viewer.model.units import MILLISECOND

# A pause is from the end of one step to the start of the next. Its bins, in ms, widen with its size.
_BINS_PER_FOLD, _OVERLAP_BINS, _PAUSE_BINS = 2, 12, 26
_EDGES = np.sinh(np.arange(-_OVERLAP_BINS, _PAUSE_BINS + 1) / _BINS_PER_FOLD) * params.STAMP_SLACK / MILLISECOND
_INNER_EDGES = np.ceil(_EDGES[1:-1] * MILLISECOND).astype(np.int64)  # in nanoseconds; the outer bins have no bound


def find_senders(evidence: Evidence) -> Senders:
    timeline, operations, shares = evidence.timeline, evidence.operations, evidence.client_shares
    if not shares.any():
        return Senders.of()
    # A throttled request counts from when it was asked for, long before it was sent.
    line = lookup(throttling_lines(timeline), operations.request)
    asked = lookup(timeline.lines.time, line) - lookup(timeline.recording.logs.elapsed, line)
    issued = np.where(line == NONE, operations.start, np.minimum(asked, operations.start))
    rows = np.flatnonzero(operations.creditable & (operations.request != NONE))
    rows = rows[np.any(shares, axis=0)[operations.client[rows]]]
    rows = rows[np.argsort(issued[rows], kind="stable")]

    running = RunningReconciles(evidence, np.any(shares, axis=1))
    choices = best_choices(_ChoiceRater(evidence, running, issued, lookup(timeline.lines.reconcile, line)).of(rows))
    if not len(choices):
        return Senders.of()
    background = _find_background(evidence, rows, choices.operation)
    choices = with_known_uses(evidence, choices, background.seen)
    steps = _lay_out_steps(evidence, issued, choices, background.likelihood)

    model = RequestSequenceModel(steps, running.slack.max())
    segments = np.arange(0, len(steps.operation), params.STEPS_PER_SEGMENT)
    sample = segments[:: -(-len(segments) // params.SEGMENTS_LEARNED_FROM)]
    enough = 3 ** int(np.diff(steps.first_option).max())  # few choices need few hypotheses
    for _ in range(params.LEARNING_ROUNDS):
        model.learn(search(steps, model, sample, min(params.SENDER_BEAM, enough))[0])
    width = params.WIDE_SENDER_BEAM if len(sample) == len(segments) else params.SENDER_BEAM
    option, probability = search(steps, model, segments, min(width, enough))
    chosen = steps.options.take(option)
    found = Senders.of(
        len(chosen), operation=steps.operation[chosen.step], reconcile=chosen.reconcile, probability=probability
    )
    return found.take(found.operation != NONE)


# The reconciles that could have sent each operation, and how well each fits it taken alone.


class _ChoiceRater:
    def __init__(self, evidence: Evidence, running: RunningReconciles, issued: Array, named: Array) -> None:
        """By operation: when it was asked for, and its reconcile where a line names that."""
        timeline, self._operations = evidence.timeline, evidence.operations
        self._evidence, self._running, self._issued, self._named = evidence, running, issued, named
        own = (timeline.lines.reconcile != NONE) & (timeline.recording.logs.mark != Mark.THROTTLED)
        self._lines = TimeIndex(timeline.lines.reconcile[own], evidence.times.line[own])
        self._slack = np.zeros(len(timeline.reconciles), np.int64)
        self._slack[running.rows] = running.slack

    def of(self, rows: Array) -> Choices:
        """For these operations, which are in the order in which they were asked for."""
        operations = self._operations
        pairs = self._running.around(self._issued[rows], operations.end[rows], operations.time_uncertainty[rows])
        return Choices.concat(self._rated(rows[operation], place) for operation, place in pairs)

    def _rated(self, operation: Array, place: Array) -> Choices:
        operations, running = self._operations, self._running
        client, controller = operations.client[operation], self._evidence.timeline.reconciles.controller
        own = self._evidence.client_shares[running.process[place], client] > 0
        own &= self._evidence.may_act_as(controller[running.rows[place]], client)
        operation, reconcile = operation[own], running.rows[place[own]]
        choices, named = link_choices(self._evidence, operation, reconcile), self._named[operation]
        fit = np.select([named == NONE, named == reconcile], [choices.fit, 1], params.MIN_CHOICE_WEIGHT**2)
        choices = best_choices(choices.updated(fit=fit), 2)
        slack = self._slack[choices.reconcile]
        since = self._issued[choices.operation] + slack
        until = operations.end[choices.operation] - slack - params.FINE_STAMP
        logs = self._lines.position(choices.reconcile, until) > self._lines.position(choices.reconcile, since)
        return choices.updated(fit=choices.fit * np.where(logs, params.LOGS_IN_FLIGHT_WEIGHT, 1))


class _Background(NamedTuple):
    """Requests from outside any reconcile, such as a poller's. Each has one value per operation."""

    seen: Array  # some request of its type came while no reconcile was running
    likelihood: Array  # the log of their rate per ms, for its type and object


def _find_background(evidence: Evidence, rows: Array, inside: Array) -> _Background:
    """Each type of request among `rows` is a Poisson process, whose rate shows in those not `inside` a reconcile."""
    operations, count = evidence.operations.take(rows), len(evidence.operations)
    request_type = group_ids(operations.client, operations.verb, operations.resource, operations.subresource)[0]
    objects = np.bincount(request_type[group_ids(request_type, operations.object)[1]])
    outside = np.bincount(request_type, ~mask_of(inside, count)[rows])
    exposure = objects * ((float(np.ptp(operations.start)) + params.SHORTEST_EXPOSURE) / MILLISECOND)
    likelihood = np.zeros(count)
    likelihood[rows] = np.log((outside + params.BACKGROUND_PRIOR_COUNT) / exposure)[request_type]
    return _Background(mask_of(rows[outside[request_type] > 0], count), likelihood)


# The sequence of steps.


class Options(Table):
    """A step, and a reconcile that may have taken it. Ordered by step."""

    step: Row
    reconcile: Row
    fit: Weight  # log
    step_type: SmallNumber  # what the step is to that reconcile, such as a failed patch of a dependent Secret
    # Of the reconcile.
    began: Time
    first_type: SmallNumber
    lane: SmallNumber  # reconciles that overlap have different ones


@dataclass(frozen=True, eq=False)
class Steps:
    """In order of mirrored time."""

    operation: Array  # NONE: the end of a reconcile
    start: Array
    end: Array
    nobody: Array  # log likelihood that no reconcile took the step
    first_option: Array  # and last, the number of options
    options: Options
    type_controller: Array  # by type of step


def _lay_out_steps(evidence: Evidence, issued: Array, choices: Choices, nobody: Array) -> Steps:
    """`nobody` is the log likelihood, by operation, that it comes from outside any reconcile."""
    operations, times, controller = evidence.operations, evidence.times, evidence.timeline.reconciles.controller
    opens = run_starts(choices.operation)
    sent, operation = choices.operation[opens], np.cumsum(opens) - 1
    began, ended, asked, answered = -times.end, -times.start, -operations.end, -issued
    last_start = np.full(len(controller), np.iinfo(np.int64).min)
    np.maximum.at(last_start, choices.reconcile, asked[choices.operation])
    ending = distinct_rows(choices.reconcile)
    ending = ending[np.argsort(began[ending], kind="stable")]
    closed = np.maximum(ended[ending], last_start[ending] + 1)
    order = np.argsort(np.concatenate([asked[sent], closed]), kind="stable")
    step = np.argsort(order)[np.concatenate([operation, len(sent) + np.arange(len(ending))])]

    step_type, type_controller = _step_types(evidence, choices)
    lane, since = np.zeros(len(controller), np.int32), began[ending] - params.LATE_RESPONSE
    lane[ending] = run("assign_lanes", start=since, end=closed, most=params.MAX_RUNNING)["lane"]
    reconcile = np.concatenate([choices.reconcile, ending])
    options = Options.of(
        len(step),
        step=step,
        reconcile=reconcile,
        fit=np.concatenate([np.log(choices.fit), np.zeros(len(ending))]),
        step_type=np.concatenate([step_type, 2 * controller[ending] + 1]),
        began=began[reconcile],
        first_type=2 * controller[reconcile],
        lane=lane[reconcile],
    )
    return Steps(
        operation=np.concatenate([sent, np.full(len(ending), NONE)])[order],
        start=np.concatenate([asked[sent], ended[ending]])[order],
        end=np.concatenate([answered[sent], ended[ending]])[order],
        nobody=np.concatenate([nobody[sent], np.full(len(ending), -np.inf)])[order],
        first_option=np.append(0, np.cumsum(np.bincount(step))),
        options=options.take(sorted_order(step)),
        type_controller=type_controller,
    )


def _step_types(evidence: Evidence, choices: Choices) -> tuple[Array, Array]:
    """Each choice's type, and each type's controller. The first types are each controller's start and end."""
    timeline, operations, count = evidence.timeline, evidence.operations, len(evidence.timeline.controllers)
    failed = operations.failure != Failure.NOTHING
    request_type = group_ids(operations.client, operations.verb, operations.resource, operations.subresource, failed)[0]
    controller = timeline.reconciles.controller[choices.reconcile]
    step_type, first = group_ids(controller, request_type[choices.operation], choices.link)
    return step_type + 2 * count, np.append(np.repeat(np.arange(count), 2), controller[first])


# The model, and the search.


class LogLikelihoods(NamedTuple):
    """Only what was seen takes room, as many controllers make for very many types."""

    # That of one type of step after another is `leaving` of the first + `entering` of the second + the pair's `habit`.
    leaving: Array
    entering: Array
    first_pair: Array  # of those that begin with each type, and last their number
    following: Array  # by pair
    habit: Array  # by pair
    pause_row: Array  # by type
    pauses: Array  # by row and bin, per ms


class RequestSequenceModel:
    """Which type of step follows which, and after what pause."""

    def __init__(self, steps: Steps, time_uncertainty: int) -> None:
        self._steps, types, middle = steps, len(steps.type_controller), (_EDGES[1:] + _EDGES[:-1]) / 2
        # Mostly a fraction of a millisecond, else of any length, and seldom an overlap.
        (centre, width), p_short = params.SHORT_PAUSE_MS, params.P_SHORT_PAUSE
        short = np.diff(np.arctan((_EDGES - centre) / (width + time_uncertainty / MILLISECOND / 4))) / np.pi
        self._prior = p_short * short + (1 - p_short) * (middle > 0) / _PAUSE_BINS + 1e-4
        self.logs = LogLikelihoods(
            leaving=np.zeros(types),
            entering=np.full(types, np.log(params.P_ANY_STEP)),
            first_pair=np.zeros(types + 1, np.int64),
            following=no_rows(),
            habit=np.zeros(0),
            pause_row=np.zeros(types, np.int64),
            pauses=np.log(self._prior / np.diff(_EDGES)),
        )

    def learn(self, options: Array) -> None:
        """From the options that were taken, in order."""
        steps, types, bins = self._steps, len(self._steps.type_controller), len(self._prior)
        taken = steps.options.take(options)
        before, step_type = previous_in_group(taken.reconcile), taken.step_type.astype(np.int64)
        previous = np.where(before == NONE, taken.first_type, lookup(step_type, before))
        pause = steps.start[taken.step] - np.where(before == NONE, taken.began, lookup(steps.end[taken.step], before))

        uses = np.bincount(step_type, minlength=types)
        usual = uses + params.P_ANY_STEP
        assumed = (
            params.STEP_PRIOR_COUNT * usual / (np.bincount(steps.type_controller, usual) + 1)[steps.type_controller]
        )
        pair, first = group_ids(previous, step_type)

        pause_row = np.cumsum(uses > 0) * (uses > 0)  # the first row is for all types that were not seen
        cell = pause_row[step_type] * bins + pause_bins(pause)
        pauses = np.bincount(cell, minlength=(pause_row.max() + 1) * bins).reshape(-1, bins).astype(float)
        pauses[:, 1:-1] = (pauses[:, :-2] + 2 * pauses[:, 1:-1] + pauses[:, 2:]) / 4
        self.logs = LogLikelihoods(
            leaving=-np.log(np.bincount(previous, minlength=types) + params.STEP_PRIOR_COUNT),
            entering=np.log(assumed),
            first_pair=np.searchsorted(previous[first], np.arange(types + 1)),
            following=step_type[first],
            habit=np.log1p(np.bincount(pair) / assumed[step_type[first]]),
            pause_row=pause_row,
            pauses=np.log(_shrunk(pauses, _shrunk(pauses.sum(axis=0, keepdims=True), self._prior)) / np.diff(_EDGES)),
        )


def pause_bins(pause: Array) -> Array:
    return np.searchsorted(_INNER_EDGES, pause, "right")


def _shrunk(counts: Array, prior: Array) -> Array:
    return (counts + params.STEP_PRIOR_COUNT * prior) / (counts.sum(axis=1, keepdims=True) + params.STEP_PRIOR_COUNT)


def search(steps: Steps, model: RequestSequenceModel, segments: Array, width: int) -> tuple[Array, Array]:
    """For the segments that begin at these steps: the options of the best history in order, and how sure each is."""
    shared = Arguments(
        steps=steps,
        model=model.logs,
        pause_edges=_INNER_EDGES,
        size=params.STEPS_PER_SEGMENT,
        margin=params.STEP_MARGIN,
        width=width,
        least_weight=params.MIN_HYPOTHESIS_WEIGHT,
        lanes=steps.options.lane.max() + 1,
    )
    with ThreadPoolExecutor(params.THREADS) as pool:
        parts = np.array_split(segments, params.THREADS)
        found = list(pool.map(lambda first: run("search_senders", shared, first=first), parts))
    option, confidence = (np.concatenate([each[name] for each in found]) for name in ("option", "confidence"))
    order = np.argsort(option)
    return option[order], confidence[order]
