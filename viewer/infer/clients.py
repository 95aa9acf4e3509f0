"""Which API clients each process acts as.

Names come first: `identities` says which clients are possible, and which are named after the process. They seldom
settle it, as two operators may share an agent or a field manager, and one process may use several. Then timing tells.

Where a log has exact bounds, this is a permutation test. Of a client's n requests, a share p lies inside the process's
reconciles. Moved in time, a share q does. The client is the process's own if

    z = (p - q) / sqrt(q (1 - q) / n)

is large. With 95 of 100 inside, against 20 by chance, z is 19. The same is asked of the requests that lie at a
reconcile's very start or end, which still tells when a process is always busy. For a field manager, the arrival of
the event stands in for the request.

Other logs have no bounds to lie inside. There each controller takes the client whose requests for objects related to
its keys most often come when those keys log.
"""

from dataclasses import replace

import numpy as np

from viewer.infer import parameters as params
from viewer.infer.evidence import Evidence, Operations
from viewer.infer.identities import Identities
from viewer.infer.running import RunningReconciles
from viewer.model.arrays import (
    TimeIndex,
    distinct_rows,
    expand_ranges,
    group_ids,
    join,
    lookup,
    mask_of,
    paired,
)
from viewer.model.objects import Effect, Role
from viewer.model.recording import Mark, Verb
from viewer.model.table import NONE, Array
from viewer.model.timeline import Timeline
from viewer.model.units import MILLISECOND, SECOND


def with_clients(evidence: Evidence, identities: Identities) -> Evidence:
    """Fills `Clients.process`, and all of the evidence that rests on who is who."""
    evidence = replace(evidence, namesakes=identities.namesakes, built_in_watches=identities.built_in_watches)
    timeline, operations = evidence.timeline, evidence.operations
    rows = np.flatnonzero(operations.creditable & (operations.client != NONE))
    shares = np.zeros(identities.possible.shape)
    if not (len(rows) and shares.size):
        return replace(evidence, client_shares=shares, acts_as=shares > 0)
    # A busy poller can drown the requests of the reconciles, but not those for the reconciled objects.
    for only_reconciled in (False, True):
        running = RunningReconciles(evidence, ~np.any(shares, axis=1))
        if not len(running.rows):
            break
        population = _for_reconciled_objects(evidence, running, rows) if only_reconciled else (rows, None)
        sample = _Sample(evidence, running, identities.possible, *population)
        shares[sample.process, sample.client] = _shares_inside(evidence, running, sample, identities.named)
    acts_as = shares > 0
    controller, client = identities.namesakes.pairs()
    acts_as[timeline.controllers.process[controller], client] = True
    if not evidence.is_exact.all():
        acts_as = _with_best_scores(evidence, identities, acts_as, rows)
        acts_as |= identities.possible & _managers_of_dependents(evidence, acts_as)
    # A shared client is filed under the process that holds most of it, or else under the busiest.
    busy = np.bincount(timeline.controllers.process[timeline.reconciles.controller], minlength=len(shares))
    claim = acts_as * (1 + shares + busy[:, None] / (busy.sum() + 1) / 1000)
    clients = timeline.clients.updated(process=np.where(acts_as.any(axis=0), claim.argmax(axis=0), NONE))
    return replace(evidence, timeline=replace(timeline, clients=clients), client_shares=shares, acts_as=acts_as)


def _for_reconciled_objects(evidence: Evidence, running: RunningReconciles, rows: Array) -> tuple[Array, Array]:
    """Pairs of one of these operations, in order, and a running process that reconciles its object."""
    subject = evidence.timeline.reconciles.object[running.rows]
    once = group_ids(running.process, subject)[1]
    row, key = join(evidence.operations.object[rows], subject[once])
    return rows[row], running.process[once[key]]


class _Sample:
    """For each pair of a process and a possible client: operations spread evenly over the time in which it ran."""

    def __init__(
        self, evidence: Evidence, running: RunningReconciles, possible: Array, rows: Array, only_for: Array | None
    ) -> None:
        """It is drawn from `rows`, each of which counts for all processes or `only_for` one."""
        (processes, clients), operations = possible.shape, evidence.operations
        since, until = np.full(processes, np.iinfo(np.int64).max), np.zeros(processes, np.int64)
        np.minimum.at(since, running.process, running.start)
        np.maximum.at(until, running.process, running.end + 1)
        self.process, self.client = np.nonzero(possible & (since < until)[:, None])
        self._pair = np.full(possible.shape, NONE, np.int32)
        self._pair[self.process, self.client] = np.arange(len(self.process))

        # Processes share the operations of a client, so the cost does not grow with both numbers at once.
        stream, own = operations.client[rows], self.client
        if only_for is not None:
            stream, own = stream + clients * only_for.astype(np.int64), own + clients * self.process
        index = TimeIndex(stream, operations.start[rows])
        self._first, self._stop = index.position(own, since[self.process]), index.position(own, until[self.process])
        self._stride = (self._stop - self._first) // params.SAMPLE + 1
        self.count = -((self._first - self._stop) // self._stride)
        place = np.arange(len(rows))
        if self.count.sum() < len(rows):
            pair, step = expand_ranges(np.zeros_like(self.count), self.count)
            place = distinct_rows(self._first[pair] + step * self._stride[pair])
        self._place = place[np.argsort(index.order[place])]
        self.operations = operations.take(rows[index.order[self._place]])

    def pair_of(self, process: Array, row: Array) -> Array:
        """The pair of each process whose sample holds that row of `operations`, or NONE."""
        pair, place = self._pair[process, self.operations.client[row]], self._place[row]
        first, stop, stride = (lookup(each, pair) for each in (self._first, self._stop, self._stride))
        return np.where((first <= place) & (place < stop) & ((place - first) % stride == 0), pair, NONE)


def _count_inside(evidence: Evidence, running: RunningReconciles, sample: _Sample, moved: int) -> Array:
    """By pair, were its operations moved so far: how many lie inside a reconcile, and how many at its start or end."""
    operations, counts = sample.operations, np.zeros((2, len(sample.count)), np.int64)
    start, end = operations.start + moved, operations.end + moved
    arrival = lookup(evidence.timeline.changes.latest, operations.change) + moved
    for row, place in running.around(start, end, operations.time_uncertainty):
        pair = sample.pair_of(running.process[place], row)
        row, place, pair = row[pair != NONE], place[pair != NONE], pair[pair != NONE]
        began, ended = running.start[place], running.end[place]
        # A change that woke the reconcile also lies near its start, so there its uncertainty earns it nothing.
        begun = np.where(
            operations.request[row] == NONE,
            arrival[row] >= began + params.OWN_EVENT_LAG,
            start[row] >= began - running.slack[place],
        )
        slack = running.slack[place] + params.FINE_STAMP + operations.time_uncertainty[row]
        margin = np.minimum(start[row] - began, abs(ended - end[row]))
        for count, fits in zip(counts, (begun & (end[row] <= ended + slack), begun & (margin <= slack)), strict=True):
            np.add.at(count, pair[fits][group_ids(pair[fits], row[fits])[1]], 1)
    return counts


def _shares_inside(evidence: Evidence, running: RunningReconciles, sample: _Sample, named: Array) -> Array:
    """For each pair, the share of the client's operations that the process may have sent; 0 for another's client."""
    process, clients, count = sample.process, evidence.timeline.clients, np.maximum(sample.count, 1)
    named, manager_only = named[process, sample.client], clients.manager_only[sample.client]

    def for_any_client(flags: Array) -> Array:
        return mask_of(process[flags], len(evidence.timeline.processes))[process]

    def best_client(score: Array) -> Array:
        best = np.full(len(evidence.timeline.processes), -np.inf)
        np.maximum.at(best, process, score)
        return score == best[process]

    inside, at_edge = seen = _count_inside(evidence, running, sample, 0) / count
    by_chance = sum(_count_inside(evidence, running, sample, moved * MILLISECOND) for moved in params.DISPLACEMENTS)
    chance = by_chance / count / len(params.DISPLACEMENTS)
    # The added term keeps z finite where nothing fits by chance.
    z_inside, z_edge = (seen - chance) / np.sqrt((chance * (1 - chance) + 1 / (count + 3)) / count)
    programs = clients.role == Role.CONTROLLER
    is_program, nearly_all = programs[sample.client], inside >= params.NEARLY_ALL_SHARE
    proven = (inside >= params.MIN_INSIDE_SHARE) & (z_edge >= params.MIN_EXCESS) & ~manager_only
    proven |= nearly_all & ((z_inside >= params.MIN_EXCESS) | named)
    # A person's edits wake reconciles, so their events arrive as those run.
    proven &= is_program | ~manager_only
    # The process's main field manager, like a user named after it, may be at work elsewhere too.
    excess = np.maximum(z_inside, z_edge) * (is_program | ~programs.any())
    main = named | (manager_only & best_client(excess))
    proven |= main & (inside >= params.MIN_SHARED_INSIDE_SHARE) & (excess >= params.MIN_EXCESS)

    plausible = nearly_all & is_program
    likeliest = plausible & best_client(np.where(plausible, z_edge, -np.inf))
    proven |= likeliest & ~for_any_client(proven) & for_any_client(plausible & (at_edge > 0))
    # A seldom used second identity has too few requests to prove itself, unless it is plainly another's.
    agent = paired(process, clients.agent[sample.client])
    sibling = np.isin(agent, agent[proven]) | (manager_only & for_any_client(proven))
    # A user's name is a fact, however much of its work is done outside reconciles.
    proven |= named & ~manager_only
    return np.where(proven | (plausible & sibling & (z_inside > 1)), inside, 0)


def _with_best_scores(evidence: Evidence, identities: Identities, acts_as: Array, rows: Array) -> Array:
    """`acts_as`, once each controller without exact bounds has taken its best client that is free."""
    clients, controllers, acts_as = evidence.timeline.clients, evidence.timeline.controllers, acts_as.copy()
    controller, client, score = _scores(evidence, rows[evidence.operations.object[rows] != NONE])
    process = controllers.process[controller]
    score *= np.where(identities.named[process, client], params.NAMED_WEIGHT, identities.possible[process, client])
    identity = group_ids(clients.user, clients.agent)[0]
    served: set[int] = set()
    for row in np.argsort(-score, kind="stable").tolist():
        own, chosen = process[row], client[row]
        is_free = clients.manager_only[chosen] or not acts_as[:, chosen].any()
        needed = (
            params.FURTHER_CLIENT_SCORE if acts_as[:, chosen].any() or acts_as[own].any() else params.FIRST_CLIENT_SCORE
        )
        if controller[row] not in served and is_free and score[row] >= needed:
            # Each pod of a program is a client of its own.
            acts_as[own] |= (identity == identity[chosen]) & identities.possible[own] & ~acts_as.any(axis=0)
            acts_as[own, chosen] = True
        if acts_as[own, chosen]:
            served.add(controller[row])
    return acts_as


def _managers_of_dependents(evidence: Evidence, acts_as: Array) -> Array:
    """By [process, client]: field managers that create what is controlled by a resource whose status it writes.

    Server-side apply often names a manager for each controller, beside the program's own.
    """
    timeline, changes, found = evidence.timeline, evidence.timeline.changes, np.zeros_like(acts_as)
    changes = changes.take((changes.request == NONE) & (changes.writer != NONE))
    reports = changes.take(changes.subresource == timeline.strings.find("status"))
    reports = reports.take(group_ids(reports.writer, reports.resource)[1])
    process, report = np.nonzero(acts_as[:, reports.writer])
    keys = paired(
        timeline.controllers.process[evidence.keys.controller], timeline.objects.resource[evidence.keys.object]
    )
    reconciled = np.isin(paired(process, reports.resource[report]), keys)

    owned = timeline.ownerships.take(timeline.ownerships.controlling)
    creations = changes.take(
        (changes.effect == Effect.CREATED) & (timeline.clients.role[changes.writer] == Role.CONTROLLER)
    )
    creation, reference = join(creations.object, owned.dependent)
    creator, resource = creations.writer[creation], timeline.objects.resource[owned.owner[reference]]
    once = group_ids(creator, resource)[1]
    owner, row = join(reports.resource[report[reconciled]], resource[once])
    found[process[reconciled][owner], creator[once[row]]] = True
    return found & timeline.clients.manager_only & ~acts_as.any(axis=0)


def _scores(evidence: Evidence, rows: Array) -> tuple[Array, Array, Array]:
    """Pairs of a controller and a client, and how many of these operations speak for each.

    Their order breaks ties: by the operations on the keys' own objects, and then by which came first.
    """
    timeline, operations, keys = evidence.timeline, evidence.operations, evidence.keys
    linked_key, linked = evidence.close_links()
    which, link = join(operations.object[rows], linked)
    row, key = rows[which], linked_key[link]
    allowed = evidence.may_act_as(keys.controller[key], operations.client[row])
    row, key = row[allowed], key[allowed]
    near = evidence.nearness_to_lines(key, operations.start[row]) >= params.MIN_NEARNESS
    once, first = group_ids(row, keys.controller[key])
    own = np.bincount(once, operations.object[row] == keys.object[key]) > 0
    worth = np.where(np.bincount(once, near) > 0, 1, params.UNUSUAL_WEIGHT)
    worth *= _typical(timeline, operations.take(row[first]), own)
    controller, client = keys.controller[key[first]], operations.client[row[first]]
    pair, first = group_ids(controller, client)
    controller, client = controller[first], client[first]

    process = timeline.controllers.process[controller]
    together = group_ids(process, client)[0]
    # A rival's writes also come when the key logs, but the rival has business elsewhere.
    focus = np.bincount(together, np.bincount(pair))[together] / np.bincount(operations.client[rows])[client]
    score = np.bincount(pair, worth) * np.minimum(focus, 1)
    score *= _start_up_odds(timeline, process, client)
    order = np.lexsort((first, -np.bincount(pair, own)))
    return controller[order], client[order], score[order]


def _typical(timeline: Timeline, operations: Operations, own: Array) -> Array:
    """How much each operation looks like a reconcile's work. `own` marks those on a key's own object."""
    role, status = timeline.clients.role[operations.client], operations.subresource == timeline.strings.find("status")
    who = np.select([role == Role.CONTROLLER, (role == Role.PERSON) & status & own], [1, params.PERSON_WEIGHT], 0)
    return who * np.select([~own | status, operations.effect != Effect.CREATED], [1, params.PERSON_WEIGHT], 0)


def _start_up_odds(timeline: Timeline, process: Array, client: Array) -> Array:
    """For a client that began to watch when the process did, and against any other if there is such a client."""
    requests, lines = timeline.requests, timeline.lines
    announced = np.flatnonzero(timeline.recording.logs.mark == Mark.WATCH_STARTED)
    line = TimeIndex(lines.process[announced], lines.time[announced]).first_from(process, np.zeros(len(process), int))
    began = lookup(lines.time[announced], line)
    watches = np.flatnonzero(np.isin(requests.verb, (Verb.LIST, Verb.WATCH)))
    index = TimeIndex(requests.client[watches], requests.start[watches])
    together = index.position(client, began + params.CLOCK_SLACK) > index.position(client, began - SECOND // 2)
    shown = np.bincount(process, together)[process] > 0
    return np.where(together, params.STARTED_TOGETHER_WEIGHT, np.where(shown, 1 / params.STARTED_TOGETHER_WEIGHT, 1))
