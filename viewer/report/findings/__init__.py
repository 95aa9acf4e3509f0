"""Findings, limits, broken budgets and comparisons in words. All that is offered here is masked."""

from viewer.report.findings.advice import advice_of
from viewer.report.findings.figures import caveats_of, cells_of, describe_breach, known_figures, verdict_of, words_for
from viewer.report.findings.gates import gate_refusals, lasting_refusals
from viewer.report.findings.limits import describe_limit, first_advice
from viewer.report.findings.recording import record_command
from viewer.report.findings.stories import details_of, headline_of, summary_of
from viewer.report.findings.totals import cost_of, cost_parts, nothing_to_judge, totals_of

__all__ = [
    "advice_of",
    "caveats_of",
    "cells_of",
    "cost_of",
    "cost_parts",
    "describe_breach",
    "describe_limit",
    "details_of",
    "first_advice",
    "gate_refusals",
    "headline_of",
    "known_figures",
    "lasting_refusals",
    "nothing_to_judge",
    "record_command",
    "summary_of",
    "totals_of",
    "verdict_of",
    "words_for",
]
