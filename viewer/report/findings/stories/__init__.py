"""A finding in words: a headline that names who does what to which object, and then the details.

The modules here register one wording function for each kind of facts.
"""

from collections.abc import Sequence
from typing import Final

from viewer.findings import thresholds
from viewer.model.legible import listed
from viewer.model.masking import mask
from viewer.model.recording import Recording
from viewer.model.snapshot import End, Finding, Severity
from viewer.model.timeline import Timeline
from viewer.model.units import format_duration
from viewer.report.findings.folded import describe_effects, describe_repeats, describe_unrelated
from viewer.report.findings.stories import blocks, capacity, contention, loops, waves
from viewer.report.findings.stories.phrases import Wording, describe, only_if, opening

__all__ = ["blocks", "capacity", "contention", "details_of", "headline_of", "loops", "summary_of", "waves"]

_ENDINGS: Final = {
    End.ONGOING: "It was still going on when {end}.",
    End.ASLEEP: "It was still waiting when {end}.",
    End.FAILING: "It was still failing when {end}{due}.",
    End.NO_MORE_FAILURES: "No later try is logged.",
    End.NEXT_SUCCEEDED: "The next try succeeded.",
    End.NEXT_WITHOUT_ERROR: "The next try logged no error.",
}
_RECENT: Final = 0.1  # of a finding's length


def headline_of(timeline: Timeline, finding: Finding) -> str:
    """Who does what to which object: one masked sentence, without its full stop."""
    return mask(opening(_wording_of(timeline, finding).headline))


def details_of(timeline: Timeline, finding: Finding) -> str:
    """What follows the headline, masked: the figures, how it ended, its repeats, and its effects."""
    wording = _wording_of(timeline, finding)
    told = f"{wording.headline} {wording.details}"
    repeats = [repeat.subject for repeat in finding.repeats if f"{repeat.subject} " not in told.replace(",", " ")]
    symptoms = [alike for alike in finding.symptoms if not _is_told(finding, alike, told)]
    parts = [
        wording.details,
        only_if(finding.episodes > 1, f"The logs show {finding.episodes:,} such episodes, and this is the worst."),
        _describe_ending(finding, _end_of(timeline.recording)),
        _describe_past(finding),
        describe_repeats(repeats),
        describe_effects([(_wording_of(timeline, alike[0]).headline, len(alike)) for alike in symptoms]),
        describe_unrelated(finding.unrelated),
    ]
    return mask(" ".join(filter(None, parts)))


def summary_of(timeline: Timeline, finding: Finding) -> str:
    """The headline and the details, as one masked paragraph."""
    return f"{headline_of(timeline, finding)}. {details_of(timeline, finding)}".strip()


def _wording_of(timeline: Timeline, finding: Finding) -> Wording:
    return describe(finding.facts, timeline, finding.ongoing and not finding.is_outlasted)


def _is_told(finding: Finding, alike: Sequence[Finding], told: str) -> bool:
    """Whether these symptoms only say again, of subjects already named, what the finding says."""
    return all(symptom.subject in told and finding.kind in (symptom.kind, "fight") for symptom in alike)


def _end_of(recording: Recording) -> str:
    if recording.is_followed:
        return "the last line so far was written"
    return "this stretch ended" if recording.continues else "the log ended"


def _describe_ending(finding: Finding, end: str) -> str:
    """Nothing where it had stopped, where the headline says that it had not, or where that is only a guess."""
    if _is_unsure(finding):
        return ""
    if finding.is_outlasted:
        repeats = [each.subject for each in finding.repeats if each.ongoing]
        subjects = repeats or list(dict.fromkeys(each.subject for each in finding.members if each.ongoing))
        what = "the same fault" if repeats else "its probable effect"
        return f"It had stopped, but {what} on {listed(subjects)} was still going on when {end}."
    state, margin = finding.ending
    due = only_if(margin > 0, f", with the next try due about {format_duration(max(margin, 0))} later")
    return _ENDINGS.get(state, "").format(end=end, due=due)


def _describe_past(finding: Finding) -> str:
    """Where following called it critical, which `--fail-on` remembers."""
    if finding.was_critical:
        return "It was critical earlier, while the logs were followed."
    subjects = [each.subject for each in finding.repeats if each.was_critical]
    return only_if(subjects, f"It was critical earlier on {listed(subjects)}, while the logs were followed.")


def _is_unsure(finding: Finding) -> bool:
    """Whether it is too slight, or was last seen too long ago, to say that it went on."""
    state, margin = finding.ending
    long_ago = margin > max(2 * thresholds.LEAST_SILENCE, _RECENT * finding.span.length)
    return state is End.ONGOING and (long_ago or finding.severity == Severity.INFO)
