import pytest

from tests.findings.verdicts import breaches_of, snapshot_of, spin
from tests.scenes import Scene
from viewer.findings.budgets import BudgetError, failing_findings, parse_budget
from viewer.model.snapshot import Severity
from viewer.report.findings import describe_breach


@pytest.fixture(scope="module")
def scene():
    scene = Scene()
    spin(scene, "Kiln shop/k1", passes=150)
    spin(scene, "Kiln shop/k2", start=10, passes=10)
    return scene


@pytest.mark.parametrize(
    ("budget", "breaches"),
    [
        ("reconciles=160", []),
        ("reconciles=159", ["Reconciles: the run exceeds the budget of 159 with 160."]),
        ("writes-per-object=10", ["Writes: Kiln shop/k1 exceeds the budget of 10 with 150."]),
        ("writes-per-object=9", ["Writes: Kiln shop/k1 exceeds the budget of 9 with 150. So does 1 other object."]),
        ("settle=1s", ["Time to settle: Kiln shop/k1 exceeds the budget of 1 s with 3 s."]),
        ("conflicts=0", []),
    ],
)
def test_a_budget_trips_only_when_exceeded(scene, budget, breaches):
    assert list(map(describe_breach, breaches_of(snapshot_of(scene).timeline, budget))) == breaches


@pytest.mark.parametrize(
    ("budget", "complaint"),
    [("storms=1", "no budget named"), ("reconciles=-1", "needs a count"), ("settle=5", "needs a duration")],
)
def test_a_misspelt_budget_is_refused(budget, complaint):
    with pytest.raises(BudgetError, match=complaint):
        parse_budget(budget)


def test_a_budget_that_the_logs_cannot_check_does_not_pass(scene):
    with pytest.raises(BudgetError, match="without an audit log"):
        breaches_of(snapshot_of(scene, "logs-only").timeline, "writes=1000")


def test_the_gate_on_severity(scene):
    findings = snapshot_of(scene).findings
    assert [len(failing_findings(findings, severity)) for severity in (Severity.WARNING, Severity.CRITICAL)] == [1, 0]
