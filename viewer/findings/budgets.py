"""The gates that hold a run to limits on its measures, so that a test suite can fail on a storm."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Final

from viewer.findings.measures import MEASURES, Measure
from viewer.findings.tallies import Tally, tally_of
from viewer.model.items import Shown
from viewer.model.snapshot import Finding, Severity
from viewer.model.timeline import Timeline
from viewer.model.units import parse_duration

_PER_OBJECT: Final = "-per-object"
_BY_NAME: Final = {measure.name: (measure, not measure.adds_up) for measure in MEASURES} | {
    measure.name + _PER_OBJECT: (measure, True) for measure in MEASURES if measure.adds_up
}
BUDGET_NAMES: Final = tuple(sorted(_BY_NAME))


class BudgetError(ValueError):
    """A budget is misspelt, or the logs cannot tell whether it holds."""


@dataclass(frozen=True)
class Budget:
    name: str
    measure: Measure
    per_object: bool
    limit: int  # the most that is allowed: a count, or nanoseconds


@dataclass(frozen=True)
class Breach:
    budget: Budget
    value: int  # of the run, or of its worst object
    object: str  # the label of that object, unmasked; "" for a budget on the whole run
    objects_over: int


def parse_budget(text: str) -> Budget:
    """A budget from `conflicts-per-object=5` or `throttled=2s`."""
    name, _, amount = (part.strip() for part in text.partition("="))
    if name not in _BY_NAME:
        raise BudgetError(f"There is no budget named {name!r}. Choose from {', '.join(BUDGET_NAMES)}.")
    measure, per_object = _BY_NAME[name]
    if measure.is_duration:
        limit, wanted = 0 if amount == "0" else parse_duration(amount), f"a duration, as in {name}=30s"
    else:
        limit, wanted = int(amount) if re.fullmatch("[0-9]{1,18}", amount) else None, f"a count, as in {name}=20"
    if limit is None:
        raise BudgetError(f"The budget {name} needs {wanted}.")
    return Budget(name, measure, per_object, limit)


def tallies_for(timeline: Timeline, budgets: Sequence[Budget], own: Shown | None = None) -> dict[str, Tally]:
    """By the name of the budget. In a stretch of a long log, only the `own` rows count."""
    return {each.name: tally_of(timeline, each.measure, own, per_object=each.per_object) for each in budgets}


def find_breaches(tallies: Mapping[str, Tally], budgets: Iterable[Budget]) -> tuple[Breach, ...]:
    """The budgets that the run exceeds. One that the logs cannot check raises BudgetError, and never passes."""
    checked = (_check(tallies[budget.name], budget) for budget in budgets)
    return tuple(breach for breach in checked if breach.value > breach.budget.limit)


def failing_findings(findings: Iterable[Finding], severity: Severity) -> tuple[Finding, ...]:
    """The top-level findings at or above a severity. None is milder than one folded under it."""
    return tuple(finding for finding in findings if not finding.parent_id and finding.severity >= severity)


def _check(tally: Tally, budget: Budget) -> Breach:
    if tally.total is None:
        raise BudgetError(f"The budget {budget.name} cannot be checked without {budget.measure.needs}.")
    if not budget.per_object:
        return Breach(budget, tally.total, "", 0)
    value, label = max(tally.objects.values(), key=lambda share: share.amount, default=(0, ""))
    return Breach(budget, value, label, sum(share.amount > budget.limit for share in tally.objects.values()))
