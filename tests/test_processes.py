import os
import sys
import time

import numpy as np
import psutil
import pytest

from viewer.processes import LOST, Child


def echo(receive, send):
    print("a library's chatter", flush=True)
    try:
        send([bytes(200_000), lambda: None])
    except Exception:
        send(receive())


def stay_busy(receive, send):
    if depth := receive():
        child = Child(stay_busy)
        child.send(depth - 1)
        child.receive()
    send("busy")
    time.sleep(100)


def test_neither_printing_nor_an_unpicklable_message_spoils_the_pipe():
    child = Child(echo)
    child.send(np.arange(100_000))
    assert np.array_equal(child.receive(), np.arange(100_000))
    with pytest.raises(LOST):
        child.receive()
    child.close()


def tell_place(_, send):
    send((os.getpgid(0), os.getsid(0)))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no sessions of this kind")
def test_a_child_is_out_of_reach_of_ctrl_c_but_in_the_session_in_which_its_niceness_counts():
    child = Child(tell_place)
    group, session = child.receive()
    child.close()
    assert group != os.getpgid(0)
    assert session == os.getsid(0)


def test_killing_a_child_ends_its_busy_descendants():
    before = set(psutil.Process().children(recursive=True))
    child = Child(stay_busy)
    child.send(2)
    assert child.receive() == "busy"
    started = set(psutil.Process().children(recursive=True)) - before
    assert len(started) == 3
    child.close()
    for _ in range(600):
        states = {each.pid: each.info["status"] for each in psutil.process_iter(["status"])}
        if not (alive := [each for each in started if states.get(each.pid) not in (None, psutil.STATUS_ZOMBIE)]):
            break
        time.sleep(0.05)
    assert alive == []


def test_a_frozen_program_that_knows_no_children_is_not_started_again(monkeypatch):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    with pytest.raises(OSError, match="frozen"):
        Child(echo)
