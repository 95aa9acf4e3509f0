"""One table for the objects that requests, watches, Events, reconciles, owner references and error messages name."""

import numpy as np

from viewer.model.arrays import group_ids, group_ids_as_met, join, paired, rows_by_group
from viewer.model.objects import Objects
from viewer.model.recording import KubernetesEvents, WatchEvents
from viewer.model.table import NONE, Array, Row, Table, Text
from viewer.model.timeline import Timeline
from viewer.timeline.held import Held
from viewer.timeline.kinds import Catalog, Keys, ObjectType, spelt_as_built_in, stem_of, usual_resource
from viewer.timeline.owners import OwnerReferences

_SAME_NAMES = 0.5  # the share of names that a controller's keys and a resource must have in common


class Names(Table):
    """References to objects."""

    type: Row  # in the catalog
    namespace: Text
    name: Text


class Directory:
    """Turns each way of naming an object into `Names`, and those into rows of one table."""

    def __init__(self, timeline: Timeline) -> None:
        self._strings, self._catalog = timeline.strings, Catalog()
        frameworks = {name for source in timeline.recording.sources for name in source.dialects}
        self._programs = {*self._strings.texts(timeline.processes.label), *frameworks}
        self.requested = self._of_requests(timeline)
        self.watched = self._of_watch(timeline.recording.watch)
        self._known = _distinct(Names.concat([self.requested.take(self.requested.type != NONE), self.watched]))
        for kind in self._strings.texts(np.unique(timeline.watches.kind)):
            if len(found := self._catalog.with_kind("", kind)) == 1:
                self._catalog.name(found[0], kind)

    def of_keys(self, controller: Array, told: Keys) -> Names:
        """Work-queue keys. The controller's name stands in where a log tells no Kind."""
        group, kind, keys = told.group, told.kind, Names.of(len(told), namespace=told.namespace, name=told.name)
        sort, first = group_ids(kind == 0, np.where(kind == 0, controller, 0), group, kind)
        strings = self._strings
        types = [
            self._type_of_keys(strings[controller[row]], strings[group[row]], strings[kind[row]], keys.take(rows))
            for row, rows in zip(first, rows_by_group(sort), strict=True)
        ]
        keys = keys.updated(type=np.array(types, np.int32)[sort])
        self._known = _distinct(Names.concat([self._known, keys]))
        return keys

    def of_references(self, references: OwnerReferences | KubernetesEvents) -> Names:
        """Owners, or the objects that Events are about. Either is in the referrer's namespace, or at cluster scope."""
        group, kind = references.group, references.kind
        sort, first = group_ids(group, kind)
        types = [self._type_of_kind(self._strings[group[row]], self._strings[kind[row]]) for row in first]
        names = self._scoped(types, sort, references.namespace, references.name)
        return names.updated(type=np.where(references.name == 0, NONE, names.type))

    def of_resources(self, resource: Array, namespace: Array, name: Array) -> Names:
        """Objects that an error text calls `plural.group "name"`. The namespace is that of the reconciled object."""
        resources, sort = np.unique(resource, return_inverse=True)
        names = self._scoped(list(map(self._type_of_resource, self._strings.texts(resources))), sort, namespace, name)
        # A name that is known in just one namespace is meant even from another, or from a line that tells none.
        known = self._known.take(np.isin(self._known.name, name))
        sole = known.take(np.bincount(key := group_ids(known.type, known.name)[0])[key] == 1)
        row, found = join(paired(names.type, names.name), paired(sole.type, sole.name))
        namespaces = names.namespace.copy()
        namespaces[row] = sole.namespace[found]
        return names.updated(namespace=namespaces)

    def of_held(self, held: list[Held]) -> Names:
        types = [self._type_of_resource(f"{each.resource}.{each.group}") for each in held]
        for number, each in zip(types, held, strict=True):
            self._catalog.name(number, each.kind)
        namespace = self._strings.intern_all(each.namespace for each in held)
        name = self._strings.intern_all(each.name for each in held)
        return Names.of(len(held), type=types, namespace=namespace, name=name)

    def number(self, *references: Names) -> tuple[Objects, list[Array]]:
        """The objects, and the rows that each batch of references means."""
        names = Names.concat(references)
        named = np.flatnonzero(names.type != NONE)
        rows = np.full(len(names), NONE, np.int32)
        rows[named], first = group_ids_as_met(names.type[named], names.namespace[named], names.name[named])
        distinct, types, intern = names.take(named[first]), self._catalog.types, self._strings.intern_all
        objects = Objects.of(
            len(distinct),
            kind=intern(each.label for each in types)[distinct.type],
            group=intern(each.group for each in types)[distinct.type],
            resource=intern(each.resource for each in types)[distinct.type],
            namespace=distinct.namespace,
            name=distinct.name,
        )
        return objects, np.split(rows, np.cumsum([len(batch) for batch in references])[:-1])

    def _of_requests(self, timeline: Timeline) -> Names:
        requests, audit, strings = timeline.requests, timeline.recording.audit, self._strings
        named = np.flatnonzero((requests.name != 0) & (requests.resource != 0))
        event = requests.event[named]
        # The body of a subresource such as `scale` has a Kind of its own.
        whole = np.isin(audit.subresource[event], (0, strings.find("status")))
        shown = np.where(audit.has_object[event] & whole, audit.kind[event], 0)
        sort, first = group_ids(audit.group[event], audit.resource[event])
        kinds = np.zeros(len(first), np.int32)
        kinds[sort[shown != 0]] = shown[shown != 0]
        namespaced = np.bincount(sort, requests.namespace[named] != 0, len(first)) > 0
        for row, kind, has_namespace in zip(event[first], strings.texts(kinds), namespaced.tolist(), strict=True):
            told = "" if kind in ("PartialObjectMetadata", "Table") else kind
            group, resource = strings[audit.group[row]], strings[audit.resource[row]]
            self._catalog.add(ObjectType(group, resource, told, namespaced=has_namespace))
        types = np.full(len(requests), NONE)
        types[named] = sort
        return Names.of(len(requests), type=types, namespace=requests.namespace, name=requests.name)

    def _of_watch(self, watch: WatchEvents) -> Names:
        strings, catalog = self._strings, self._catalog
        sort, first = group_ids(watch.group, watch.kind)
        resources = np.zeros(len(first), np.int32)
        np.maximum.at(resources, sort, watch.resource)
        types = []
        for row, resource in zip(first.tolist(), strings.texts(resources), strict=True):
            group, kind = strings[watch.group[row]], strings[watch.kind[row]]
            audited = catalog.with_resource(group, resource) if resource else catalog.with_kind(group, kind)
            if audited := [number for number in audited if catalog.types[number].group == group]:
                catalog.name(audited[0], kind)
            new = ObjectType(group, resource or usual_resource(kind), kind, namespaced=bool(watch.namespace[row]))
            types.append(audited[0] if audited else catalog.add(new))
        return Names.of(len(watch), type=np.array(types, np.int32)[sort], namespace=watch.namespace, name=watch.name)

    def _type_of_keys(self, controller: str, group: str, kind: str, keys: Names) -> int:
        catalog = self._catalog
        found = catalog.with_kind(group, kind) if kind else catalog.with_controller(controller)
        if len(found) != 1 or not kind:
            found = self._by_names(found, group, kind, keys) or (found if kind else [])
        if not found:
            namespaced = bool(keys.namespace.any())
            # A controller that the log does not name goes by its file, pod or framework: no hint of a Kind.
            stand_in = "object" if controller in self._programs else stem_of(controller) or controller
            return catalog.add(ObjectType(group, kind=kind, stand_in=stand_in, namespaced=namespaced))
        catalog.name(found[0], kind)
        return found[0]

    def _by_names(self, likely: list[int], group: str, kind: str, keys: Names) -> list[int]:
        """The type whose objects are called as these keys are: a likely one if any fits, or else a very good fit."""
        paths = np.unique(paired(keys.namespace, keys.name))
        known, types = self._known, self._catalog.types
        shared = np.bincount(known.type[np.isin(paired(known.namespace, known.name), paths)], None, len(types))
        fit = shared / np.maximum(np.bincount(known.type, None, len(types)), len(paths))
        if fitting := [number for number in likely if shared[number]]:
            return [max(fitting, key=lambda number: fit[number])]
        free = [
            number
            for number in np.flatnonzero(fit >= _SAME_NAMES).tolist()
            if not kind or (not types[number].kind and types[number].group == group and _alike(kind, types[number]))
        ]
        best = [number for number in free if fit[number] == fit[free].max()]
        return best if len(best) == 1 and (kind or shared[best[0]] > 1) else []

    def _type_of_kind(self, group: str, kind: str) -> int:
        for number in self._catalog.with_kind(group, kind):
            # A table of Events tells no group, and spells Kinds in lower case.
            if self._catalog.types[number].group in (group, "") or kind.islower():
                self._catalog.name(number, kind)
                return number
        return self._catalog.add(ObjectType(group, kind=spelt_as_built_in(kind)))

    def _type_of_resource(self, qualified: str) -> int:
        resource, _, group = qualified.partition(".")
        if found := self._catalog.with_resource(group, resource):
            self._catalog.types[found[0]].resource = resource
            return found[0]
        return self._catalog.add(ObjectType(group, resource))

    def _scoped(self, types: list[int], sort: Array, namespace: Array, name: Array) -> Names:
        cluster_scoped = np.array([self._catalog.types[number].is_cluster_scoped for number in types], bool)
        namespace = np.where(cluster_scoped[sort], 0, namespace)
        return Names.of(len(name), type=np.array(types, np.int32)[sort], namespace=namespace, name=name)


def _distinct(names: Names) -> Names:
    return names.take(group_ids(names.type, names.namespace, names.name)[1])


def _alike(kind: str, candidate: ObjectType) -> bool:
    """Even an irregular plural starts as its singular does. A child that is merely named alike does not."""
    return candidate.resource[0] == kind[0].lower() and abs(len(candidate.resource) - len(kind)) <= 3
