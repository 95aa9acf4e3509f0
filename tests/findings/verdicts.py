"""The findings on a scene, at any level of evidence."""

import json
import zlib
from weakref import WeakKeyDictionary

import pytest

from tests.scenes import Scene, at
from viewer.findings.budgets import find_breaches, parse_budget, tallies_for
from viewer.model.snapshot import Severity
from viewer.model.units import format_time
from viewer.pipeline import load
from viewer.report.findings import advice_of, summary_of

RIVAL = "system:serviceaccount:shop:rival"
WITH_AUDIT = ["full", "metadata", "default", "audit-only"]
WITH_LOGS = ["full", "metadata", "default", "logs-only"]
ALL_LEVELS = [*WITH_AUDIT, "logs-only"]
_TIMELINES = WeakKeyDictionary()  # by finding, whose facts are rows of it


def at_levels(levels):
    return pytest.mark.parametrize("level", levels)


def scene_at(level):
    return Scene(bodies=level == "full", verbose=level != "default", whole_seconds=level == "default")


def snapshot_of(scene, level="full", *, until=None):
    """`until` makes the logs go on, with nothing but a lease renewal and an idle line at that time."""
    if until is not None:
        scene.request(until, "update", "Lease shop/leader", spec={"renewed": until})
        scene.line(until, "Still here")
    left_out = {"logs-only": lambda name: name == "audit.log", "audit-only": lambda name: name != "audit.log"}
    snapshot = load([text for text in scene.inputs() if not (level in left_out and left_out[level](text.name))])
    _TIMELINES.update(dict.fromkeys(snapshot.findings, snapshot.timeline))
    return snapshot


def words(finding):
    """The summary of a finding that `snapshot_of` or `findings_of` gave."""
    return summary_of(_TIMELINES[finding], finding)


def advice(finding):
    return advice_of(_TIMELINES[finding], finding)


def findings_of(scene, level="full", *, until=None):
    return snapshot_of(scene, level, until=until).findings


def alarms(findings):
    """Kind and subject of all that is above info."""
    return sorted((finding.kind, finding.subject) for finding in findings if finding.severity > Severity.INFO)


def one(findings, kind, subject=""):
    (finding,) = (finding for finding in findings if finding.kind == kind and subject in finding.subject)
    return finding


def spin(scene, target, start=1.0, passes=150, every=0.02):
    """A controller that stamps its object's status on every pass, which wakes it again."""
    for number in range(passes):
        time = start + number * every
        scene.reconcile(time, target, took=every - 0.001, says=["Syncing"])
        scene.request(time + every - 0.004, "update", target, subresource="status", status={"seen": f"t{time:.3f}"})


def back_off(scene, target, error, start=1.0, failures=12):
    """Failures on the stock schedule. Returns when each began, and when the next try is due."""
    times, time = [], start
    for step in range(failures):
        scene.reconcile(time, target, took=0.004, error=error, says=["Syncing"])
        times.append(time)
        time += 0.0042 + 0.005 * 2**step
    return times, time


def watching():
    """A scene that only the recorder saw."""
    scene = Scene(audit=False, watch=True)
    scene.as_recorder = True
    return scene


def report_event(scene, target, reason, message, *, first, last, count=1, warning=False, by="kubelet"):
    """A Kubernetes Event, as a watch delivers it at its last occurrence."""
    kind, _, path = target.partition(" ")
    namespace, _, name = path.rpartition("/")
    own_name = f"{name}.{zlib.crc32(f'{reason}{message}{by}'.encode()):x}"
    body = {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": own_name, "namespace": namespace, "uid": own_name, "resourceVersion": str(count)},
        "involvedObject": {"kind": kind, "namespace": namespace, "name": name},
        "type": "Warning" if warning else "Normal",
        "source": {"component": by},
        "firstTimestamp": format_time(at(first)),
        "lastTimestamp": format_time(at(last)),
    }
    scene.watch_line(
        last, event={"type": "MODIFIED", "object": body | {"reason": reason, "message": message, "count": count}}
    )


def edited_by(webhook):
    """The audit annotation of a mutating webhook."""
    return {"mutation.webhook.admission.k8s.io/round_0_index_0": json.dumps({"webhook": webhook, "mutated": True})}


def breaches_of(timeline, text):
    budgets = [parse_budget(text)]
    return find_breaches(tallies_for(timeline, budgets), budgets)
