import numpy as np
import pytest

from tests.samples import clock_skew, sample, sample_texts
from tests.scenes import Scene, at, seconds
from viewer.infer.clocks import Aliases, _in_common
from viewer.model.inputs import Cut, Options, Pasted
from viewer.model.reconciles import ClockBasis
from viewer.model.table import NONE
from viewer.model.units import MILLISECOND, SECOND, format_time
from viewer.pipeline import load
from viewer.report.wording import describe_clock

KILN = "Kiln shop/k1"
UNEVEN = (1.1, 2.7, 3.2, 5.9, 7.3, 8.8, 9.4, 11.6, 14.9, 15.3, 18.2, 21.0)


def edits_and_answers(scene, times, behind=0.0, **operator):
    for time in times:
        scene.request(time, "patch", KILN, user="ana", spec={"heat": time})
        scene.reconcile(time + 0.003 - behind, KILN, took=0.03)
        scene.request(time + 0.02, "update", KILN, subresource="status", status={"heat": time}, took=0.012, **operator)
    return scene


def test_uneven_work_moves_the_clock():
    processes = edits_and_answers(Scene(), UNEVEN, behind=1.3).timeline().processes
    assert processes.clock_offset[0] == pytest.approx(1.3 * SECOND, abs=2 * MILLISECOND)


def test_a_loop_fits_every_period_alike_so_the_clock_is_left_and_the_report_says_so():
    timeline = edits_and_answers(Scene(), range(5, 100, 5), behind=1.3).timeline()
    assert (timeline.processes.clock_offset[0], timeline.processes.clock_basis[0]) == (0, ClockBasis.UNCLEAR)
    assert "no offset fits clearly best" in describe_clock(timeline, 0)


@pytest.mark.parametrize(("period", "behind"), [(2, 2.2), (5, 5.3)])
def test_the_first_lines_of_a_loop_do_not_move_the_clock_to_an_alias(period, behind):
    scene = Scene(verbose=False)
    for time in range(10, 10 + 30 * period, period):
        scene.request(time, "patch", KILN, user="ana", spec={"heat": time})
        scene.reconcile(time + 0.003 - behind, KILN, took=0, says=["Firing"])
        scene.request(time + 0.02, "update", KILN, subresource="status", status={"heat": time})
    assert scene.timeline().processes.clock_offset[0] == 0


def test_no_offset_is_applied_whose_error_includes_zero():
    scene = Scene(bodies=False)
    for number in range(100):
        scene.reconcile(1 + number * 0.37, f"Kiln shop/k{number}", took=0.005)
        scene.request(1.001 + number * 0.37, "update", f"Kiln shop/k{number}", subresource="status", took=0.003)
    processes = scene.timeline().processes
    assert (processes.clock_offset[0], processes.clock_basis[0]) == (0, ClockBasis.ESTIMATED)


def programs_with_one_client(behind):
    """Each program has a log of its own, whose clock is so far behind. The client is busy elsewhere too."""
    scene, random = Scene(bodies=False), np.random.default_rng(0)
    for number, lag in enumerate(behind):
        for time in 1 + np.arange(10) * 60 + random.uniform(0, 50, 10):
            target = f"Part{number} team-{number}/item"
            scene.request(time, "patch", target, user="ana", took=0.003)
            scene.reconcile(time + 0.004 - lag, target, took=0.005, file=f"pod-{number}.log")
            scene.request(time + 0.005, "update", target, subresource="status", took=0.003)
    return scene


def test_many_programs_with_one_client_each_get_their_own_clock_and_requests():
    behind = [0.05 * number * (number % 2) for number in range(20)]
    timeline = programs_with_one_client(behind).timeline()
    offsets = dict(zip(timeline.strings.texts(timeline.processes.label), timeline.processes.clock_offset, strict=True))
    assert [offsets[f"pod-{number}"] / SECOND for number in range(20)] == pytest.approx(behind, abs=0.001)
    reports = timeline.requests.take(timeline.requests.subresource != 0)
    assert NONE not in reports.sender
    assert timeline.reconciles.object[reports.sender].tolist() == reports.object.tolist()


def test_a_few_requests_that_fit_by_chance_move_no_clock():
    scene = programs_with_one_client([0])
    # Another program's requests through the same client, which happen to come just after reconciles.
    for number, start in enumerate((seconds(scene.laid_out().reconciles.start) * 2)[:16]):
        scene.request(start + 0.008, "get", f"ConfigMap elsewhere/c{number}", took=0.001)
    assert scene.timeline().processes.clock_offset[0] == 0


def test_a_throttled_client_is_not_moved_by_a_multiple_of_its_pace():
    offsets = sample("teardown", "skewed").timeline.processes.clock_offset
    assert offsets / SECOND == pytest.approx(clock_skew("teardown").total_seconds(), abs=0.002)


def test_of_aliases_that_fit_alike_a_process_takes_the_one_that_another_has():
    """In the first half of the run, the throttled process's own votes favour an offset 100 ms from the true one."""
    inputs = [Pasted(name, text.encode()) for name, text in sample_texts("teardown", "skewed").items()]
    cut = Options(Cut(until=sample("teardown", "skewed").timeline.span.start + 38 * SECOND))
    skew = clock_skew("teardown").total_seconds()

    [alone] = load([each for each in inputs if "shop" not in each.name], cut).timeline.processes.clock_offset / SECOND
    assert abs(alone - skew) > 0.05
    assert load(inputs, cut).timeline.processes.clock_offset / SECOND == pytest.approx([skew, skew], abs=0.002)


def test_two_aliases_of_one_process_do_not_confirm_each_other():
    winners = Aliases.of(1, process=0, offset=500, error=12, share=1)
    winners, aliases = _in_common(winners, Aliases.of(2, process=0, offset=[600, 620], error=12, share=[0.8, 0.7]))
    assert (winners.offset.tolist(), aliases.offset.tolist()) == ([500], [600, 620])


def test_a_handler_that_always_takes_as_long_is_no_clock_offset():
    scene, lines = Scene(audit=False, watch=True), []
    for time in UNEVEN:
        scene.request(time, "patch", KILN, user="ana", spec={"heat": time})
        stamp = format_time(at(time + 0.3))[:23].replace("T", " ").replace(".", ",")
        lines.append(f"[{stamp}] kopf.objects         [INFO    ] [shop/k1] Handler 'fire' succeeded.\n")
    timeline = load([*scene.inputs(), Pasted("kopf.log", "".join(lines).encode())]).timeline
    assert (len(timeline.reconciles), timeline.processes.clock_offset[0]) == (len(UNEVEN), 0)


@pytest.mark.parametrize(("behind", "found"), [(0, 0), (0.004, 0), (0.7, 0.7)])
def test_a_log_is_moved_to_a_watchs_clock_but_not_by_the_delay_of_its_events(behind, found):
    offset = edits_and_answers(Scene(audit=False, watch=True), UNEVEN, behind).timeline().processes.clock_offset[0]
    assert offset == pytest.approx(found * SECOND, abs=10 * MILLISECOND * bool(found))


def test_a_field_manager_is_tied_to_the_process_and_a_persons_is_not():
    timeline = edits_and_answers(Scene(audit=False, watch=True), UNEVEN).timeline()
    changes = timeline.changes
    reports = changes.subresource == timeline.strings.find("status")
    assert changes.sender[reports].tolist() == list(range(len(UNEVEN)))
    assert set(changes.sender[~reports]) == {NONE}


@pytest.mark.parametrize(
    ("user", "agent", "credited"),
    [
        ("system:serviceaccount:shop:anyone", "manager/v1", True),
        ("system:node:n1", "kubelet/v1.34", False),
        ("system:serviceaccount:kube-system:generic-garbage-collector", "kube-controller-manager/v1.34", False),
    ],
)
def test_timing_cannot_make_a_component_of_kubernetes_an_operators_client(user, agent, credited):
    requests = edits_and_answers(Scene(), UNEVEN, user=user, agent=agent).timeline().requests
    assert (requests.sender != NONE).sum() == len(UNEVEN) * credited


def test_a_log_that_is_named_after_one_account_takes_no_other_program():
    scene = Scene()
    for time in UNEVEN:
        scene.reconcile(time, KILN, took=0.01, file="kiln-operator.log")
        for user, agent in (("kiln-operator", "kiln/v1"), ("glazer", "glazer/v3")):
            scene.request(time + 0.001, "patch", KILN, user=f"system:serviceaccount:shop:{user}", agent=agent)
    timeline = scene.timeline()
    assert timeline.strings.texts(timeline.clients.agent[timeline.clients.process != NONE]) == ["kiln/v1"]


def test_a_recorded_run_gets_the_same_clocks_with_its_files_reversed():
    def offsets(timeline):
        return dict(zip(timeline.strings.texts(timeline.processes.label), timeline.processes.clock_offset, strict=True))

    texts = reversed(sample_texts("teardown", "skewed").items())
    backwards = load([Pasted(name, text.encode()) for name, text in texts]).timeline
    assert offsets(backwards) == offsets(sample("teardown", "skewed").timeline)
