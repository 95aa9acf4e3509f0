"""Each numeric method on cases so small that every possibility can be listed."""

from itertools import product

import numpy as np
import pytest

from viewer.infer import parameters as params
from viewer.infer.matching.beam_search import Options, RequestSequenceModel, Steps, pause_bins, search
from viewer.infer.matching.belief_propagation import FactorGraph
from viewer.infer.rates import INHERITANCE, FiringRates
from viewer.model.table import NONE
from viewer.model.units import MILLISECOND


@pytest.mark.parametrize("seed", range(5))
def test_belief_propagation_is_exact_on_a_graph_without_loops(seed):
    random = np.random.default_rng(seed)
    event, window = np.array([0, 1, 1, 2, 3, 3, 4]), np.array([0, 0, 1, 1, 1, 2, 2])
    mass, density = random.uniform(0.05, 0.5, (2, 7)), random.uniform(0.1, 3, (2, 3))
    rate, excused, unseen = random.uniform(0.1, 0.9, 5), random.uniform(0.01, 0.3, 5), random.uniform(0.01, 0.2, (2, 3))

    total, on_edge, with_unseen = 0, np.zeros(7), np.zeros(3)
    for fates in product(*([NONE, *np.flatnonzero(event == each)] for each in range(5))):
        edges = np.array([edge for edge in fates if edge != NONE], int)
        weight = np.where(np.array(fates) == NONE, 1 - rate + rate * excused, rate).prod()
        held = np.array([density[:, w] * mass[:, edges[window[edges] == w]].prod(axis=1) for w in range(3)]).T
        empty = ~np.isin(range(3), window[edges])
        likelihood = (held * (np.exp(unseen) - empty)).sum(axis=0)
        weight *= likelihood.prod()
        total += weight
        on_edge[edges] += weight
        with_unseen += weight * (held * np.expm1(unseen)).sum(axis=0) / likelihood

    graph = FactorGraph(event, window, mass.T, density.T, excused)
    for _ in range(3):
        probability, unexplained, _ = graph.propagate(rate, unseen.T)
    assert probability == pytest.approx(on_edge / total)
    assert unexplained == pytest.approx(with_unseen / total)


def test_the_worked_example_of_belief_propagation():
    graph = FactorGraph(np.array([0, 1]), np.array([0, 0]), np.ones((2, 1)), np.ones((1, 1)), np.zeros(2))
    assert graph.propagate(np.array([0.9, 0.1]), np.zeros((1, 1)))[0] == pytest.approx([0.99, 0.11], abs=0.005)


@pytest.mark.parametrize("seed", range(5))
def test_firing_rates_are_the_posterior_means_without_each_event(seed):
    rates, ignored, prior = np.array(params.RATES), np.array(params.P_RATE_IF_IGNORED), 0.3
    fine, support = np.array([0, 0, 1, 1, 1]), np.random.default_rng(seed).lognormal(0, 1.5, 5)
    expected = []
    for left_out in range(5):
        weights, values = [], []
        for root, *children in product(range(len(rates)), repeat=3):
            rate = rates[children][fine]
            weight = ((1 - prior) * ignored + prior * ignored[::-1])[root] * INHERITANCE[root, children].prod()
            weights.append(weight * np.delete(1 - rate + rate * support, left_out).prod())
            values.append(rate[left_out])
        expected.append(np.average(values, weights=weights))
    assert FiringRates(np.full(5, prior), [np.zeros(5, int), fine]).given(support) == pytest.approx(expected, rel=1e-4)


def test_firing_rates_refuse_support_of_another_length():
    with pytest.raises(TypeError, match="support"):
        FiringRates(np.full(3, 0.5), [np.zeros(3, int)]).given(np.ones(2))


def test_firing_rates_weigh_thousands_of_events_in_any_order():
    support, group = np.repeat([0.002, 1e4], [3000, 6000]), [np.zeros(9000, int)] * 2
    rates = FiringRates(np.full(9000, 0.5), group)
    assert rates.given(support) == pytest.approx(0.5, abs=1e-3)
    assert rates.given(support[::-1]) == pytest.approx(0.5, abs=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_a_beam_that_drops_nothing_finds_the_best_senders(seed):
    random = np.random.default_rng(seed)
    start = np.cumsum(random.integers(MILLISECOND, 2 * MILLISECOND, 4))
    end = start + random.integers(MILLISECOND // 2, 2 * MILLISECOND, 4)
    fit, step_type = np.log(random.uniform(0.2, 1, (4, 2))), random.integers(2, 4, (4, 2))
    began, reconcile = np.array([0, MILLISECOND // 2]), np.tile([0, 1], 4)
    options = Options.of(
        8,
        step=np.repeat(range(4), 2),
        reconcile=reconcile,
        fit=fit.ravel(),
        step_type=step_type.ravel(),
        began=began[reconcile],
        first_type=0,
        lane=reconcile,
    )
    steps = Steps(np.arange(4), start, end, np.full(4, -6.0), np.arange(0, 9, 2), options, np.zeros(4, int))
    model = RequestSequenceModel(steps, 0)
    model.learn(np.array([0, 3, 4, 7]))
    logs = model.logs
    order, pauses = logs.leaving[:, None] + logs.entering, logs.pauses[logs.pause_row]
    order[np.repeat(range(4), np.diff(logs.first_pair)), logs.following] += logs.habit

    def weight(senders):
        last, score = {each: (0, began[each]) for each in (0, 1)}, 0
        for step, sender in enumerate(senders):
            if sender == NONE:
                score += steps.nobody[step]
                continue
            (before, since), own = last[sender], step_type[step, sender]
            score += fit[step, sender] + order[before, own] + pauses[own, pause_bins(start[step] - since)]
            last[sender] = own, steps.end[step]
        return np.exp(score)

    def share(length, step, sender):
        weights = {senders: weight(senders) for senders in product((0, 1, NONE), repeat=length)}
        return sum(value for senders, value in weights.items() if senders[step] == sender) / sum(weights.values())

    best = max(product((0, 1, NONE), repeat=4), key=weight)
    chosen, confidence = search(steps, model, np.array([0]), 3**4)
    sent = [step for step in range(4) if best[step] != NONE]
    assert chosen.tolist() == [2 * step + best[step] for step in sent]
    # Confidence is the probability in hindsight times the probability at the time.
    expected = [share(4, step, best[step]) * share(step + 1, step, best[step]) for step in sent]
    assert confidence == pytest.approx(expected, rel=1e-3)
