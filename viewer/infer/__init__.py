"""What the evidence does not show: clock offsets, senders, silent reconciles, and why each reconcile ran.

`explain` is the whole pipeline, and docs/method.md walks through it.

    relations     which objects are related to each work-queue key
    identities    what names say about the API clients of each process
    clocks        one offset for each process
    clients       which API clients each process acts as
    lessons       in a part of a log, the clocks and clients that only other parts can settle
    two solvers   where the reconciles lie, what they sent, and which candidate `events` enqueued them:
      matching      for logs with the exact bounds of every reconcile
      alignment     for logs that leave reconciles out, or stamp them coarsely
    causes        attribute, and name the unexplained
    calibration   from probabilities under the model to confidences

Both solvers take `Evidence` and return a `Solution`. Every assumed number is in `parameters`.
"""

from collections.abc import Mapping
from dataclasses import replace

from viewer.infer import alignment, matching
from viewer.infer.calibration import with_confidences
from viewer.infer.causes import with_causes
from viewer.infer.clients import with_clients
from viewer.infer.clocks import Aliases, with_clocks
from viewer.infer.conflicts import with_conflicts
from viewer.infer.evidence import Evidence, gather_evidence
from viewer.infer.identities import Identities, find_identities
from viewer.infer.lessons import Exchange, Lessons, lessons_of, with_lessons
from viewer.infer.reactions import with_reactions
from viewer.infer.solution import Located, Solution, with_located
from viewer.infer.stated import with_stated
from viewer.infer.waits import with_waits
from viewer.model.inputs import Progress
from viewer.model.recording import Recording
from viewer.model.timeline import Timeline
from viewer.timeline import build_timeline
from viewer.timeline.markers import with_markers


def lay_out(recording: Recording) -> Timeline:
    """Enough to draw lanes, with each log still on its own clock."""
    return with_consequences(build_timeline(recording))


def explain(
    timeline: Timeline, clock_offsets: Mapping[str, int], progress: Progress, exchange: Exchange | None = None
) -> Timeline:
    """Adds clock offsets, senders and causes, and all that rests on those."""
    return conclude(with_confidences(*solve(timeline, clock_offsets, progress, exchange)))


def learn(timeline: Timeline, clock_offsets: Mapping[str, int]) -> Lessons:
    """What `explain` would give to an exchange, at a fraction of its cost."""
    evidence, _, aliases = _identified(timeline, clock_offsets)
    return lessons_of(evidence, aliases)


def solve(
    timeline: Timeline, clock_offsets: Mapping[str, int], progress: Progress, exchange: Exchange | None = None
) -> tuple[Evidence, Located]:
    """The evidence, whose timeline now has senders and causes with the solvers' own probabilities."""
    progress("Aligning clocks", 0)
    evidence, identities, aliases = _identified(timeline, clock_offsets)
    if exchange:
        evidence = with_lessons(evidence, identities, aliases, exchange)

    progress("Crediting requests to reconciles", 0)
    matched = matching.solve(evidence)
    aligned = alignment.solve(evidence, credited=matched.senders.operation)

    progress("Inferring causes", 0)
    evidence, solution = with_located(evidence, Solution.concat([matched, aligned]))
    return replace(evidence, timeline=with_causes(evidence, solution)), solution.located


def conclude(timeline: Timeline) -> Timeline:
    """Adds the triggers that logs state, and all that rests on calibrated causes and senders."""
    return with_consequences(with_reactions(with_stated(timeline)))


def _identified(timeline: Timeline, clock_offsets: Mapping[str, int]) -> tuple[Evidence, Identities, Aliases]:
    evidence = gather_evidence(timeline)
    identities = find_identities(evidence)
    evidence, aliases = with_clocks(evidence, identities, clock_offsets)
    return with_clients(evidence, identities), identities, aliases


def with_consequences(timeline: Timeline) -> Timeline:
    """Conflicts, waits and markers. They rest on clocks, senders and causes, and the inference on none of them."""
    return with_markers(with_waits(with_conflicts(timeline)))
