"""What names alone say about which API clients a process acts as. Names are facts, so they go before timing.

1. Kubernetes's own components are known by their users and agents. Their requests belong to their own logs only.
2. A client is *named* for a process if they share a pod, or if its account or field manager is called what the log is
   called: `system:serviceaccount:shop:shop-operator` and `shop-operator-7d9f8-x2x4z.log`. It must also have to do with
   that process's objects, since a file may be called anything.
3. A process that has a named user acts only as that user, or as others with the same agent, as in impersonation. That
   user acts for no other process.
4. kube-controller-manager gives each controller a client of its own, named after it. Where the two are found, that
   controller acts as no other client, and that client for no other controller.

A field manager's name excludes nobody: one program may use several, and several programs one.
"""

import re
from typing import Final, NamedTuple

import numpy as np

from viewer.infer.evidence import Evidence, Namesakes
from viewer.model.arrays import group_ids, join, mask_of
from viewer.model.objects import Role
from viewer.model.reconciles import Link
from viewer.model.recording import LEARNED
from viewer.model.table import NONE, Array
from viewer.model.timeline import Timeline

_CONTROLLER_MANAGER: Final = "kube-controller-manager"
_COMPONENTS: Final = {
    _CONTROLLER_MANAGER: re.compile(r"kube-controller-manager"),
    "kubelet": re.compile(r"kubelet|system:node:"),
    "kube-scheduler": re.compile(r"kube-scheduler"),
    "kube-proxy": re.compile(r"kube-proxy"),
    "kube-apiserver": re.compile(r"kube-apiserver|system:apiserver|api-priority-and-fairness"),
}
_BUILT_IN_WATCHES: Final = {
    "cronjob-controller": ("CronJob", "Job"),
    "daemonset-controller": ("DaemonSet", "ControllerRevision", "Pod", "Node"),
    # It hears of Pods only when the last one goes in a Recreate, which the status of their ReplicaSet shows as well.
    "deployment-controller": ("Deployment", "ReplicaSet"),
    "disruption-controller": ("PodDisruptionBudget", "Pod"),
    "endpoints-controller": ("Service", "Pod", "Endpoints"),
    "endpointslice-controller": ("Service", "Pod", "EndpointSlice", "Node"),
    "job-controller": ("Job", "Pod"),
    "replicaset-controller": ("ReplicaSet", "Pod"),
    "replicationcontroller-controller": ("ReplicationController", "Pod"),
    "statefulset-controller": ("StatefulSet", "Pod"),
}
_NO_COMPONENT: Final = ""
_DIALECTS_OF_ANY_PROGRAM: Final = ("", "client-go", "conventions", LEARNED)
_COMMON_WORDS: Final = frozenset({"controller", "manager", "operator", "system", "default", "main", "sa", "log", ""})


class Identities(NamedTuple):
    named: Array  # by [process, client]
    possible: Array  # likewise; what is named is also possible
    namesakes: Namesakes
    built_in_watches: dict[int, tuple[str, ...]]


def find_identities(evidence: Evidence) -> Identities:
    timeline, clients = evidence.timeline, evidence.timeline.clients
    component = components_of_clients(timeline)
    logged, may_be_component = _logged_components(timeline)
    same = logged[:, None] == component
    possible = (same | may_be_component[:, None]) & (clients.role != Role.API_SERVER)

    users = timeline.strings.texts(clients.user)
    accounts = [user.rpartition(":")[2] or program for user, program in zip(users, _programs(timeline), strict=True)]
    named = _share_a_name(timeline, accounts) & (component == _NO_COMPONENT) & (clients.role == Role.CONTROLLER)
    named &= possible & _has_business(evidence)
    by_user = named & ~clients.manager_only
    siblings = _alike(by_user, clients.user) | _alike(by_user, clients.agent)
    possible &= clients.manager_only | siblings | ~by_user.any(axis=1, keepdims=True)
    possible &= by_user | ~by_user.any(axis=0)
    named |= possible & same & (component != _NO_COMPONENT)
    is_built_in = (logged == _CONTROLLER_MANAGER)[timeline.controllers.process]
    namesakes = _find_namesakes(timeline, is_built_in, component == _CONTROLLER_MANAGER)
    return Identities(named, possible, namesakes, _built_in_watches(timeline, is_built_in))


def _built_in_watches(timeline: Timeline, is_built_in: Array) -> dict[int, tuple[str, ...]]:
    """For those of kube-controller-manager's controllers in which that is fixed, the kinds that wake them."""
    names = timeline.strings.texts(timeline.controllers.name)
    return {
        row: _BUILT_IN_WATCHES[name] for row, name in enumerate(names) if is_built_in[row] and name in _BUILT_IN_WATCHES
    }


def components_of_clients(timeline: Timeline) -> Array:
    """For each client, the name of the Kubernetes component that it is. It is empty for any other program."""
    names = zip(timeline.strings.texts(timeline.clients.user), _programs(timeline), strict=True)
    return np.array([_component(f"{user} {program}") for user, program in names], str)


def _programs(timeline: Timeline) -> list[str]:
    """A field manager's whole name, or an agent's up to its version."""
    agents = zip(timeline.strings.texts(timeline.clients.agent), timeline.clients.manager_only, strict=True)
    return [agent if is_manager else agent.partition("/")[0] for agent, is_manager in agents]


def _component(name: str) -> str:
    return next((component for component, pattern in _COMPONENTS.items() if pattern.search(name)), _NO_COMPONENT)


def _logged_components(timeline: Timeline) -> tuple[Array, Array]:
    """For each process, the component that it is known to be, and whether nothing tells what program it is."""
    logs, strings, process = timeline.recording.logs, timeline.strings, timeline.lines.process
    clues = strings.texts(timeline.processes.label)
    with_ids = mask_of(process[logs.reconcile_id != 0], len(clues))
    is_known = with_ids.copy()
    lines = group_ids(process, logs.dialect)[1]
    for each, dialect in zip(process[lines].tolist(), strings.texts(logs.dialect[lines]), strict=True):
        clues[each] += f" {dialect}"
        is_known[each] |= dialect not in _DIALECTS_OF_ANY_PROGRAM
    # An operator may embed a component's code, or be called after one.
    logged = np.where(with_ids, _NO_COMPONENT, np.array(list(map(_component, clues)), str))
    return logged, ~is_known & (logged == _NO_COMPONENT)


def _find_namesakes(timeline: Timeline, is_built_in: Array, is_managers_client: Array) -> Namesakes:
    """The masks say which controllers and which clients are kube-controller-manager's."""
    strings, controllers, clients = timeline.strings, timeline.controllers, timeline.clients
    # Without a service account for each controller, the end of the agent has its name.
    users, agents = strings.texts(clients.user), strings.texts(clients.agent)
    accounts = [user if ":serviceaccount:" in user else agent for user, agent in zip(users, agents, strict=True)]
    of_client = np.where(is_managers_client, np.array(list(map(_bare_name, accounts)), str), "")
    of_controller = np.array(list(map(_bare_name, strings.texts(controllers.name))), str)
    of_controller = np.where(is_built_in, of_controller, "")
    shared = np.setdiff1d(np.intersect1d(of_controller, of_client), [""])
    numbers = (np.where(np.isin(own, shared), np.searchsorted(shared, own), NONE) for own in (of_controller, of_client))
    return Namesakes(*numbers)


def _bare_name(name: str) -> str:
    """The same for a built-in controller and its client, as `daemonset-controller` and `daemon-set-controller`."""
    return re.sub(r".*[/:]|generic|controller|-", "", name.lower()).removesuffix("s")


def _share_a_name(timeline: Timeline, accounts: list[str]) -> Array:
    """By [process, client]: whether they share a pod, or the telling words of a name."""
    by_words: dict[frozenset[str], list[int]] = {}
    for client, account in enumerate(accounts):
        by_words.setdefault(_telling_words(account), []).append(client)
    by_words.pop(frozenset(), None)
    shared = np.zeros((len(timeline.processes), len(accounts)), bool)
    for process, label in enumerate(timeline.strings.texts(timeline.processes.label)):
        shared[process, by_words.get(_telling_words(label.partition(" (")[0]), [])] = True

    pod, processes = timeline.recording.logs.pod, timeline.lines.process
    in_pod = np.flatnonzero(pod)
    in_pod = in_pod[group_ids(processes[in_pod], pod[in_pod])[1]]
    line, in_same_pod = join(pod[in_pod], timeline.clients.pod)
    shared[processes[in_pod[line]], in_same_pod] = True
    return shared


def _telling_words(name: str) -> frozenset[str]:
    return frozenset(re.split(r"[^a-z0-9]+", name.lower())) - _COMMON_WORDS


def _has_business(evidence: Evidence) -> Array:
    """By [process, client]: whether the client sent anything for an object related to one of the process's keys."""
    timeline, operations, keys = evidence.timeline, evidence.operations, evidence.keys
    rows = np.flatnonzero((operations.client != NONE) & (operations.object != NONE))
    rows = rows[group_ids(operations.object[rows], operations.client[rows])[1]]
    related = evidence.related.take(evidence.related.link <= Link.OWNER)
    key, link = join(keys.object, related.subject)
    process, other = timeline.controllers.process[keys.controller[key]], related.other[link]
    once = group_ids(process, other)[1]
    pair, row = join(other[once], operations.object[rows])
    business = np.zeros((len(timeline.processes), len(timeline.clients)), bool)
    business[process[once[pair]], operations.client[rows[row]]] = True
    return business


def _alike(chosen: Array, names: Array) -> Array:
    """By [process, client]: whether the client has the name of one that is chosen for the process."""
    name, first = group_ids(names)
    process, client = np.nonzero(chosen)
    held = np.zeros((len(chosen), len(first)), bool)
    held[process, name[client]] = True
    return held[:, name] & (names != 0)
