from tests.ingest.logs import zap
from viewer.model.inputs import Options, Pasted, no_progress
from viewer.model.snapshot import Stage
from viewer.ui.loading.jobs import do
from viewer.ui.loading.orders import Read


def test_the_first_lanes_have_their_waits_and_markers():
    lines = [zap(0, "", "Starting workers"), zap(1), zap(1, message="Reconcile done, requeueing after 5s"), zap(9)]
    updates = []

    do(Read((Pasted("kiln.log", "\n".join(lines).encode()),), Options()), updates.append, no_progress)

    assert updates[0].stage == Stage.LANES
    assert (len(updates[0].tables["waits"]), len(updates[0].tables["markers"])) == (1, 1)
