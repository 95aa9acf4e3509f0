from datetime import timedelta

import pytest

from tests.accuracy.marking import judged_claims, marks, mean_marks
from tests.accuracy.recordings import find_runs
from tests.samples import RUNS, clock_skew, sample, true_reconciles, without_bodies
from viewer.model.inputs import Pasted
from viewer.model.reconciles import SURE, ClockBasis, Queue
from viewer.model.units import MILLISECOND, SECOND
from viewer.pipeline import load

EXACT = {"found": 0.99, "outcome": 0.99, "delay": 0.99}
FLOORS = {
    "full": EXACT | {"cause": 0.97, "edges": 0.94, "sure": 0.85, "sure_right": 0.99, "writes": 0.94},
    "metadata": EXACT | {"cause": 0.97, "edges": 0.87, "sure": 0.78, "sure_right": 0.99, "writes": 0.94},
    "skewed": EXACT | {"cause": 0.93, "edges": 0.83, "sure": 0.73, "sure_right": 0.985, "writes": 0.93},
    "logs-only": EXACT | {"cause": 0.97, "edges": 0.97, "sure": 0.90, "sure_right": 0.985},
}


@pytest.mark.parametrize("level", FLOORS)
def test_accuracy_holds_on_the_recorded_runs(level):
    measured = mean_marks(level)
    assert {name: measured[name] for name, floor in FLOORS[level].items() if measured[name] < floor} == {}


def test_a_loop_with_many_reconciles_in_each_second_keeps_its_writes():
    [run] = [run for run in find_runs() if run.name == "loops"]
    timeline = load([Pasted(name, text.encode()) for name, text in run.texts("seconds").items()]).timeline
    measured = marks(timeline, run.truth("seconds", timeline))
    assert measured["cause"] > 0.9
    assert measured["writes"] > 0.95


def test_confidence_means_what_it_says():
    claims = [
        claim
        for run in RUNS
        if run != "hierarchy"  # its log has no reconcile ids to match the truth by
        for claims, _ in judged_claims(sample(run).timeline, true_reconciles(run))
        for claim in claims
    ]

    def share_right(least, most):
        rights = [right for confidence, right in claims if least <= confidence < most]
        return sum(rights) / len(rights)

    assert share_right(0, 0.2) < 0.2 < share_right(0.2, 0.5) < 0.5 < share_right(0.5, SURE) < share_right(SURE, 1)
    assert share_right(SURE, 1) > 0.99


@pytest.mark.parametrize("run", ["crs-storm", "fanout", "loops", "machines", "stall"])
def test_a_skewed_clock_is_found_to_two_milliseconds(run):
    timeline = sample(run, "skewed").timeline
    precise = timeline.controllers.process[timeline.controllers.has_exact_bounds]
    true_offset = clock_skew(run).total_seconds() * SECOND
    assert set(timeline.processes.clock_basis[precise]) == {ClockBasis.ESTIMATED}
    assert timeline.processes.clock_offset[precise] == pytest.approx(true_offset, abs=2 * MILLISECOND)


@pytest.mark.parametrize("behind", [70 * MILLISECOND, 200 * MILLISECOND])
def test_a_skewed_clock_is_found_where_reconciles_take_seconds(behind):
    (run,) = (run for run in find_runs() if run.name == "keda-fleet")
    texts = run.texts("full")
    texts["audit.log"] = without_bodies(texts["audit.log"], timedelta(microseconds=behind / 1000))
    timeline = load([Pasted(name, text.encode()) for name, text in texts.items()]).timeline
    assert timeline.processes.clock_offset[0] == pytest.approx(behind, abs=10 * MILLISECOND)


@pytest.mark.parametrize("level", ["full", "default"])
@pytest.mark.parametrize("run", RUNS)
def test_clocks_that_agree_are_left_alone(run, level):
    assert not sample(run, level).timeline.processes.clock_offset.any()


@pytest.mark.parametrize(("run", "queue"), [("crs-storm", Queue.CLASSIC), ("stall", Queue.PRIORITY)])
def test_the_queue_is_told_from_the_log(run, queue):
    timeline = sample(run).timeline
    assert timeline.controllers.queue[timeline.reconciles.controller[0]] == queue
