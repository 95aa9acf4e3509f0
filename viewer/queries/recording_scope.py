"""What a recording should cover to show more of a case: the namespaces, workloads and kinds that the logs name."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Final, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from viewer.model.arrays import distinct_rows, lookup
from viewer.model.items import Rows
from viewer.model.table import NONE, Array
from viewer.model.timeline import Timeline
from viewer.queries.operations import operations_of

_MOST_NAMESPACES: Final = 3
_MOST_WORKLOADS: Final = 3
_MOST_KINDS: Final = 6
# These go into a shell command, so only what Kubernetes allows in a name is taken from a log.
_NAME: Final = re.compile(r"[a-z0-9][a-z0-9.-]{0,252}")
_SERVICE_ACCOUNT: Final = re.compile(r"system:serviceaccount:([a-z0-9-]+):([a-z0-9.-]+)")
_LEASE: Final = re.compile(r"lease +([a-z0-9-]+)/")
_POD_FOLDER: Final = re.compile(r"(?:^|/)logs/([a-z0-9-]+)/[^/]+/[^/]+\.log$")
_ORDINAL: Final = re.compile(r"-\d+$")
# The control plane is no workload, and the rest are what people call any log file.
_NO_WORKLOAD: Final = re.compile(
    r"kube-(apiserver|controller-manager|scheduler).*|kubelet|manager|controller|operator|stdin|paste|out(put)?|test"
)


class Workload(NamedTuple):
    namespace: str  # "" where nothing tells it
    kind: str  # "deploy" or "sts"
    name: str
    is_guess: bool  # named after its log file or service account, not after a pod


class RecordingScope(NamedTuple):
    namespaces: tuple[str, ...]  # empty where none is known, and where `everywhere`
    everywhere: bool  # too many namespaces, or objects that are in none
    kinds: tuple[str, ...]  # empty, for all, unless start-up lines name all that the controllers watch
    workloads: tuple[Workload, ...]
    left_out: int  # further workloads that did some of the work


# By process. Finding one reads all its lines, and each of many findings may ask.
_WORKLOADS: Final[WeakKeyDictionary[Timeline, dict[int, Workload | None]]] = WeakKeyDictionary()


def recording_scope(timeline: Timeline, proofs: Iterable[Rows] = ()) -> RecordingScope:
    """For these proofs, or with none for all that the logs show."""
    operations, reconciles, proofs = operations_of(timeline), timeline.reconciles, list(proofs)
    if proofs:
        reconciled = np.concatenate([proof.reconciles for proof in proofs])
        sent = np.concatenate([operations.among(proof) for proof in proofs])
        others = np.concatenate([np.append(proof.objects, timeline.events.object[proof.events]) for proof in proofs])
    else:
        reconciled, sent = np.arange(len(reconciles)), np.flatnonzero(operations.is_write & ~operations.background)
        others = timeline.events.object[timeline.events.is_warning]
        if not len(reconciled) + len(sent) + len(others):
            others = np.arange(len(timeline.objects))
    objects = distinct_rows(np.concatenate([reconciles.object[reconciled], operations.object[sent], others]))
    controllers = distinct_rows(reconciles.controller[reconciled])
    kinds = _kinds(timeline, controllers, objects)
    namespaces, has_cluster_scoped = _namespaces(timeline, objects)
    everywhere = len(namespaces) > _MOST_NAMESPACES or (has_cluster_scoped and not kinds)
    clients = operations.client[sent]
    processes = np.append(
        timeline.controllers.process[reconciles.controller[reconciled]], lookup(timeline.clients.process, clients)
    )
    actors, workload_of = (processes, _of_process) if (processes != NONE).any() else (clients, _of_client)
    work: Counter[Workload] = Counter()
    for actor, count in zip(*np.unique(actors[actors != NONE], return_counts=True), strict=True):
        if workload := workload_of(timeline, int(actor)):
            work[workload] += int(count)
    busiest = dict(work.most_common(_MOST_WORKLOADS))
    # Any program in a proof shows the fault. With no proof, only its share of the work singles one out.
    named = tuple(busiest) if proofs or 2 * sum(busiest.values()) >= work.total() else ()
    return RecordingScope(() if everywhere else namespaces, everywhere, kinds, named, len(work) - len(named))


def _namespaces(timeline: Timeline, rows: Array) -> tuple[tuple[str, ...], bool]:
    """Also whether some object is in no namespace. A recording of a namespace holds the Namespace itself."""
    objects, strings = timeline.objects.take(rows), timeline.strings
    is_namespace = (objects.kind == strings.find("Namespace")) | (objects.resource == strings.find("namespaces"))
    ids = np.unique(np.where(is_namespace, objects.name, objects.namespace))
    return tuple(sorted(filter(_NAME.fullmatch, strings.texts(ids)))), 0 in ids


def _kinds(timeline: Timeline, controllers: Array, objects: Array) -> tuple[str, ...]:
    watches, strings = timeline.watches, timeline.strings
    if not len(controllers) or not np.isin(controllers, watches.controller).all():
        return ()
    ids = np.append(watches.kind[np.isin(watches.controller, controllers)], timeline.objects.kind[objects])
    kinds = set(strings.texts(np.unique(ids))) - {"channel"}
    # A Go type such as Unstructured is no Kind, and a name in lower case stands in for one that is not known.
    if not all(re.fullmatch("[A-Z][A-Za-z0-9]*", kind) for kind in kinds):
        return ()
    if len(kinds) > _MOST_KINDS or kinds & {"Unstructured", "PartialObjectMetadata"}:
        return ()
    return (*sorted(kind.lower() for kind in kinds - {"Event"}), "events")


def _of_process(timeline: Timeline, process: int) -> Workload | None:
    known = _WORKLOADS.setdefault(timeline, {})
    if process not in known:
        known[process] = _find_workload(timeline, process)
    return known[process]


def _find_workload(timeline: Timeline, process: int) -> Workload | None:
    strings, logs, clients = timeline.strings, timeline.recording.logs, timeline.clients
    name, lines = strings[timeline.processes.label[process]], np.flatnonzero(timeline.lines.process == process)
    accounts = [_of_client(timeline, client) for client in np.flatnonzero(clients.process == process).tolist()]
    account = next(filter(None, accounts), None)
    if not _NAME.fullmatch(name) or _NO_WORKLOAD.fullmatch(name):
        return account
    hints = [
        *(_POD_FOLDER.search(timeline.recording.sources[row].name) for row in np.unique(logs.source[lines]).tolist()),
        *map(_LEASE.search, strings.texts(np.unique(logs.message[lines[logs.name[lines] == 0]]))),
    ]
    namespace = account.namespace if account else next((hint[1] for hint in hints if hint), "")
    if not logs.pod[lines].any():
        return Workload(namespace, "deploy", name, True)
    return Workload(namespace, "sts" if _ORDINAL.search(name) else "deploy", _ORDINAL.sub("", name), False)


def _of_client(timeline: Timeline, client: int) -> Workload | None:
    strings, clients = timeline.strings, timeline.clients
    account = _SERVICE_ACCOUNT.fullmatch(strings[clients.user[client]])
    # Each controller of kube-controller-manager has an account of its own.
    if not account or strings[clients.agent[client]].startswith("kube-controller-manager") or account[2] == "default":
        return None
    return Workload(account[1], "deploy", account[2], True)
