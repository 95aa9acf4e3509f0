"""Audit stages merged into requests, who sent those, and why some failed."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from viewer.model.arrays import first_that_holds, group_ids, mask_of, run_starts, sorted_order
from viewer.model.objects import Clients, Failure, Requests, Role
from viewer.model.recording import AuditEvents, Verb
from viewer.model.strings import Strings
from viewer.model.table import NONE, Array
from viewer.model.timeline import Timeline

ELECTION_SUFFIX = "/leader-election"

_TOOL = re.compile(
    r"(kubectl|oc|helm|k9s|kubeadm|kapp|clusterctl|terraform|hashicorp|pulumi|ansible|skaffold|tilt|curl|mozilla|lens"
    r"|kuttl|chainsaw)(?![a-z]|-(controller|operator))",
    re.IGNORECASE,
)
_TEST_BINARY = re.compile(r".*\.test(\.exe)?")
_CONTROLLER_WORD = re.compile(r"manager|operator|controller|kopf", re.IGNORECASE)
_SYSTEM_PREFIX = re.compile(r"system:(serviceaccount:[^:]*:)?")


def find_clients(events: AuditEvents, strings: Strings) -> tuple[Clients, Array]:
    """The clients, and each event's. A program's leader election counts as the program."""
    agent = strings.apply(events.agent, lambda text: strings.intern(text.removesuffix(ELECTION_SUFFIX)), np.int32)
    client, first = group_ids(events.user, agent, events.pod)
    clients = Clients.of(len(first), user=events.user[first], agent=agent[first], pod=events.pod[first])
    users, agents, pods = (strings.texts(column) for column in (clients.user, clients.agent, clients.pod))

    watching = events.verb == Verb.WATCH
    # A test that runs its controllers in its own process has their informers. One that only waits has a watch or two.
    watched = np.bincount(client[watching][group_ids(client[watching], events.resource[watching])[1]], None, len(first))
    reports = mask_of(client[events.subresource == strings.find("status")], len(first))
    roles = np.array(list(map(_role, users, agents, watched.tolist(), reports.tolist())), np.uint8)
    # One program may hold several credentials.
    borrowed = np.isin(clients.agent, clients.agent[roles == Role.CONTROLLER]) & (clients.agent != 0)
    roles[borrowed & (roles == Role.PERSON)] = Role.CONTROLLER

    labels = unique_labels(list(map(_names, users, agents, pods, roles.tolist())))
    return clients.updated(role=roles, label=strings.intern_all(labels)), client


def manager_clients(managers: Array, writes_status: Array, audited: Clients, strings: Strings) -> Clients:
    """A client for each of these field managers. Unlike a user, a manager that is no known tool is a program."""
    taken = set(strings.texts(audited.label))
    names = strings.texts(managers)
    roles = list(map(_role_of_manager, names, writes_status.tolist()))
    labels = strings.intern_all(f"{name} (field manager)" if name in taken else name for name in names)
    return Clients.of(len(names), agent=managers, label=labels, role=roles, manager_only=True)


def unique_labels(names: Sequence[Sequence[str]]) -> list[str]:
    """Each first name, with as many of the later ones in brackets as it takes to tell it from the others."""
    kept = [[name[0]] for name in names]
    for depth in range(1, max(map(len, names), default=0)):
        variants = Counter(label for label, _ in {(tuple(k), name[depth]) for k, name in zip(kept, names, strict=True)})
        for label, name in zip(kept, names, strict=True):
            if variants[tuple(label)] > 1 and name[depth]:
                label.append(name[depth])
    seen: Counter[str] = Counter()
    labels = []
    for first, *rest in kept:
        text = f"{first} ({', '.join(rest)})" if rest else first
        seen[text] += 1
        labels.append(text if seen[text] == 1 else f"{text} #{seen[text]}")
    return labels


def _binary(agent: str) -> str:
    return re.split(r"[/ ]", agent, maxsplit=1)[0]


def _role(user: str, agent: str, resources_watched: int, writes_status: bool) -> Role:
    # An API server's own log names no users.
    if user == "system:apiserver" or (not user and _binary(agent) == "kube-apiserver"):
        return Role.API_SERVER
    if _TOOL.match(agent):
        return Role.PERSON
    if _TEST_BINARY.fullmatch(_binary(agent)):
        return Role.CONTROLLER if resources_watched > 2 or (resources_watched and writes_status) else Role.PERSON
    is_system = (user.startswith("system:") and user != "system:admin") or (not user and "kubernetes/" in agent)
    if is_system or resources_watched or writes_status or _CONTROLLER_WORD.search(f"{user} {_binary(agent)}"):
        return Role.CONTROLLER
    return Role.PERSON


def _role_of_manager(name: str, writes_status: bool) -> Role:
    if name == "kube-apiserver":
        return Role.API_SERVER
    is_person = _TOOL.match(name) or (_TEST_BINARY.fullmatch(name) and not writes_status)
    return Role.PERSON if is_person else Role.CONTROLLER


def _names(user: str, agent: str, pod: str, role: Role) -> list[str]:
    """What to call a client, and then what tells it from a namesake."""
    account, binary = _SYSTEM_PREFIX.sub("", user, count=1), _binary(agent)
    # kube-controller-manager appends the name of the controller to its agent.
    component = re.search(r" kubernetes/[^/]*/(.+)", agent)
    by_program = role == Role.API_SERVER or _TEST_BINARY.fullmatch(binary) or _TOOL.match(agent)
    name = (binary or account) if by_program else (account or binary)
    return [name or "unknown client", user, binary, component[1] if component else "", pod, agent]


_BACKGROUND = {"leases": ("", "coordination.k8s.io"), "events": ("", "events.k8s.io")}  # with their API groups
_FAILURE_PHRASES = {
    "the object has been modified": Failure.STALE_VERSION,
    "Apply failed with": Failure.APPLY_CONFLICT,
    "Precondition failed": Failure.PRECONDITION,
    "in the precondition": Failure.PRECONDITION,
    "denied the request": Failure.WEBHOOK_DENIED,
    "failed calling webhook": Failure.WEBHOOK_DOWN,
}


def with_requests(timeline: Timeline) -> Timeline:
    strings, audit = timeline.strings, timeline.recording.audit
    start, last = _merge_stages(audit)
    events = audit.take_lazily(last)
    clients, client = find_clients(events, strings)
    requests = Requests.of(
        len(last),
        event=last,
        start=start,
        end=np.maximum(start, events.time),
        client=client,
        failure=_failures(events, strings),
        background=_is_housekeeping(events, strings) | (clients.role[client] == Role.API_SERVER),
        **{
            name: getattr(events, name)
            for name in ("audit_id", "record", "verb", "resource", "subresource", "namespace", "name", "code")
        },
    )
    return replace(timeline, clients=clients, requests=requests)


def succeeded(requests: Requests) -> Array:
    return (requests.code >= 200) & (requests.code < 300)


def _merge_stages(audit: AuditEvents) -> tuple[Array, Array]:
    """Each request's start and last event, ordered by start."""
    received = np.where(audit.received == NONE, audit.time, audit.received)
    order = sorted_order(audit.audit_id, received, audit.time, audit.complete)
    # A client may choose its own audit id and use it twice, so a last stage always closes its request.
    opens = run_starts(audit.audit_id[order]) | np.roll(audit.complete[order], 1) | (audit.audit_id[order] == 0)
    start, last = received[order[opens]], order[np.roll(opens, -1)]
    by_start = sorted_order(start, last)
    return start[by_start], last[by_start]


def _failures(events: AuditEvents, strings: Strings) -> Array:
    failures = np.zeros(len(events), np.uint8)
    failed = np.flatnonzero(events.code >= 400)
    code, verb, message = events.code[failed], events.verb[failed], events.message[failed]
    told = strings.apply(message, _failure_told_by, np.uint8)
    exists = (events.reason[failed] == strings.find("AlreadyExists")) | (
        (verb == Verb.CREATE) & (events.subresource[failed] == 0)
    )
    # Before Kubernetes 1.24 an event has no message, and the verb must tell one 409 from another.
    rules: list[tuple[Array, Array | Failure]] = [
        (told != Failure.NOTHING, told),
        (code == 404, Failure.NOT_FOUND),
        (code == 429, Failure.TOO_MANY_REQUESTS),
        ((code == 409) & exists, Failure.ALREADY_EXISTS),
        ((code == 409) & (verb == Verb.DELETE), Failure.PRECONDITION),
        ((code == 409) & (message == 0) & (verb != Verb.CREATE), Failure.STALE_VERSION),
    ]
    failures[failed] = first_that_holds(rules, Failure.OTHER)
    return failures


def _failure_told_by(message: str) -> Failure:
    return next((failure for phrase, failure in _FAILURE_PHRASES.items() if phrase in message), Failure.NOTHING)


def is_background(group: Array, resource: Array, strings: Strings) -> Array:
    """Which rows are about no resource, or the built-in leases or Events. A custom resource may have their names."""
    routine: Array = resource == 0
    for name, groups in _BACKGROUND.items():
        routine |= (resource == strings.find(name)) & np.isin(group, [strings.find(each) for each in groups])
    return routine


def _is_housekeeping(events: AuditEvents, strings: Strings) -> Array:
    routine = is_background(events.group, events.resource, strings)
    # Reviews are the questions that a metrics endpoint or a webhook asks about its callers.
    review = strings.apply(events.group, lambda group: group in ("authentication.k8s.io", "authorization.k8s.io"))
    return routine | review | strings.apply(events.agent, lambda agent: agent.endswith(ELECTION_SUFFIX))
