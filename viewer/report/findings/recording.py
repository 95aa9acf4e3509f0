"""The `stormscope record` command that fits a case."""

from collections.abc import Sequence
from typing import NamedTuple

from viewer.model.masking import mask
from viewer.model.snapshot import Finding, Severity
from viewer.model.timeline import Timeline
from viewer.queries.recording_scope import RecordingScope, recording_scope


class RecordingAdvice(NamedTuple):
    lead: str
    command: str


def record_command(timeline: Timeline, finding: Finding | None = None) -> str:
    """NAMESPACE and NAME stand for what the logs do not tell."""
    findings = [finding, *(symptom for alike in finding.symptoms for symptom in alike)] if finding else []
    return _command(recording_scope(timeline, [each.proof for each in findings]))


def recording_advice(timeline: Timeline, findings: Sequence[Finding]) -> RecordingAdvice:
    """For the problems among these findings, or with none for all that the logs show."""
    scope = recording_scope(timeline, [finding.proof for finding in findings if finding.severity > Severity.INFO])
    command, lead = _command(scope), "First, record the trouble while it happens. That takes kubectl and read rights."
    if scope.left_out and not scope.workloads:
        lead += f" None of the {scope.left_out:,} programs stands out, so fill in the NAMESPACE and NAME of a suspect."
    elif "NAMESPACE" in command:
        lead += " Fill in NAMESPACE."
    if any(workload.is_guess for workload in scope.workloads):
        lead += " Check the name after --logs, which is a guess."
    if scope.left_out and scope.workloads:
        lead += f" It follows the {len(scope.workloads)} busiest of {len(scope.workloads) + scope.left_out:,} programs."
    return RecordingAdvice(lead, command)


def _command(scope: RecordingScope) -> str:
    flags = ["-A" if scope.everywhere else f"-n {','.join(scope.namespaces) or 'NAMESPACE'}"]
    flags += [f"--resource {','.join(scope.kinds)}"] if scope.kinds else []
    flags += [f"--logs {each.namespace or 'NAMESPACE'}/{each.kind}/{each.name}" for each in scope.workloads]
    flags += ["--logs NAMESPACE/deploy/NAME"] if scope.left_out and not scope.workloads else []
    return mask(f"stormscope record out {' '.join(flags)} --for 2m")
