from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from PySide6.QtCore import QPointF, QRect
from PySide6.QtGui import QImage, QPainter

from tests.lanes import lane_of, middle_of, painted, reconcile_at, scene_of, storm, storm_logs, where
from tests.scenes import Scene, at
from viewer.draw.lanes.layout import Arrangement
from viewer.draw.lanes.marks import Look
from viewer.draw.lanes.painter import BatchPainter, Type, fitted
from viewer.draw.lanes.picking import hint_for, hit_at
from viewer.draw.lanes.shapes import LOOKS, Placed, Seen, Shapes
from viewer.draw.lanes.strips import paint_loads
from viewer.draw.theme import LIGHT, mixed
from viewer.model.items import Item, ItemKind
from viewer.model.reconciles import Waits
from viewer.model.units import SECOND

pytestmark = pytest.mark.usefixtures("qapp")


def silhouette(look, estimated=False):
    """What is left of a mark when all colours are one."""
    colours = ("success", "requeue", "error", "unknown", "write", "conflict", "warning", "queued")
    image = QImage(60, 30, QImage.Format.Format_RGB32)
    image.fill(LIGHT.canvas)
    with QPainter(image) as painter:
        shapes = Shapes(BatchPainter(painter, replace(LIGHT, **dict.fromkeys(colours, "#000000"))))
        shapes.draw([(look, estimated, Placed(*np.array([[10], [45], [15], [1], [0]], float)))])
    return image


def test_every_look_has_a_shape_of_its_own_and_a_place_in_the_legend():
    shapes = {look: where(silhouette(look), LIGHT.canvas) for look in Look}

    assert [pair for pair in combinations(Look, 2) if np.array_equal(*map(shapes.get, pair))] == []
    assert set(LOOKS) == set(Look)


@pytest.mark.parametrize("look", [Look.SUCCESS, Look.ERROR, Look.BACKOFF, Look.TIMER, Look.QUEUED, Look.NO_OP])
def test_an_estimate_never_looks_like_a_logged_fact(look):
    assert silhouette(look, estimated=True) != silhouette(look)


@pytest.fixture(scope="module")
def lone_error():
    logs = Scene()
    for number in range(3000):
        logs.reconcile(number, "Kiln shop/k1", took=0.001, error="once" * (number == 1234))
    for number in range(200):
        logs.reconcile(5, f"Kiln shop/other-{number}")
    return logs.laid_out()


@pytest.mark.parametrize("seconds", [(0, 3000), (1200, 1300), (-1e6, 1e6)])
@pytest.mark.parametrize("choices", [{}, {"fit_all": True}, {"arrangement": Arrangement(all_collapsed=True)}])
def test_a_lone_error_shows_at_any_zoom(lone_error, seconds, choices):
    scene = scene_of(lone_error, seconds, **choices)

    _, columns = np.nonzero(where(painted(scene)[0].copy(scene.body.toRect()), LIGHT.error))

    assert len(columns)
    assert np.abs(columns - scene.x(at(1234))).max() <= 6


def test_squeezed_lanes_hatch_an_estimate(lone_error):
    stretched = lone_error.reconciles.updated(end=lone_error.reconciles.start + SECOND)
    solid, told = [], []
    for logged in (True, False):
        timeline = replace(lone_error, reconciles=stretched.updated(start_logged=logged), waits=Waits.of())
        scene = scene_of(timeline, (0, 1000), fit_all=True)
        image, seen = painted(scene)
        solid.append(where(image.copy(scene.plot.toRect()), LIGHT.success).sum())
        told.append(seen.estimates)

    assert solid[1] / solid[0] == pytest.approx(2 / 3, abs=0.05)
    assert told == [False, True]


def test_a_backoff_ladder_rises_with_each_doubling():
    scene = scene_of(storm().timeline, (2, 7.2))
    steps = where(painted(scene)[0].copy(scene.body.toRect()), mixed(LIGHT.error, LIGHT.canvas, 0.14))

    heights = [steps[:, round(scene.x(at(second)))].sum() for second in (2.2, 2.4, 2.72, 3.4, 4.7)]

    assert all(np.diff(heights) >= 3)


def test_the_legend_names_only_what_is_on_screen():
    assert painted(scene_of(storm().timeline, (0.9, 1.5)))[1].looks == {Look.CREATE, Look.SUCCESS}


def hint(scene, point):
    return hint_for(scene, Seen(), hit_at(scene, QPointF(point)), point.x()).splitlines()


def test_hints_tell_what_a_mark_is_and_why():
    timeline = storm().timeline
    scene = scene_of(timeline)

    title, when, outcome, cause, error = hint(scene, middle_of(scene, reconcile_at(timeline, "Kiln shop/k2", 5.003)))

    assert (title, when) == ("kiln reconciling Kiln shop/k2", "10:15:05.003 UTC, for 1 s")
    assert outcome == "Outcome: error, backoff 5 ms"
    assert error.startswith("Operation cannot be fulfilled")
    assert len(error) <= 80
    assert cause.startswith("Woken by: create of Secret shop/fuel")
    assert hint(scene, middle_of(scene, Item(ItemKind.CONFLICT, 0)))[-1].endswith("by: kiln reconciling Kiln shop/k1")


def test_a_controller_has_a_track_of_busy_workers():
    scene = scene_of(storm().timeline)
    lanes = scene.layout.lanes
    row = [scene.chart.key(lane)[-1] for lane in lanes.lane].index("kiln")

    words = [hint(scene, QPointF(scene.x(at(second)), scene.y(lanes.top[row] + 9)))[-1] for second in (5.1, 5.4, 4.5)]

    assert [text.split(",")[0] for text in words] == ["3 busy workers", "2 busy workers", "0 busy workers"]


def test_a_label_tells_the_whole_name_and_the_lanes_figures():
    scene = scene_of(storm().timeline)
    top = scene.layout.lanes.top[scene.layout.lanes.lane == lane_of(storm().timeline, "Kiln shop/k2")][0]

    assert hint(scene, QPointF(40, scene.y(top + 9))) == ["Kiln shop/k2", "3 reconciles, 1 write, 1 error, 1 conflict"]


def test_drawn_text_is_masked_printable_and_never_wider_than_its_room():
    assert "hunter2" not in fitted("https://ana:hunter2@example.org/", Type.BODY, 1000)[0]
    assert fitted("a\u202eb\nc", Type.BODY, 1000)[0] == "a\\u202eb c"
    assert fitted("machine-deployment-" * 9 + "x7k2p", Type.BODY, 120)[0].endswith("x7k2p")
    assert fitted("machine-deployment-" * 9, Type.BODY, 120)[1] <= 120


def test_a_restart_is_flagged_though_edits_crowd_it():
    logs = storm_logs()
    logs.stop("kiln", 7.5)
    logs.start("kiln", 8)
    logs.request(8.001, "patch", "Shelf shop/top", user="bob", spec={"by": "bob"})
    scene = scene_of(logs.laid_out(), (0, 20))

    assert "restarted" in hint(scene, QPointF(scene.x(at(8)), scene.marker_area.center().y()))[0]
    assert where(painted(scene)[0].copy(scene.marker_area.toRect()), LIGHT.warning).any()


def test_a_client_has_a_track_of_its_request_rate():
    logs = Scene()
    for number in range(200):
        logs.request(number / 50, "patch", "Shelf shop/top", spec={"turn": number})
    scene = scene_of(logs.laid_out())

    words = hint(scene, QPointF(scene.x(at(2.05)), scene.y(scene.layout.height - 9)))

    assert words[-1] == "5 requests in 100 ms: 50/s"


def test_the_provisional_shade_fades_the_marks_and_not_the_words():
    logs = Scene()
    for step in range(300):
        logs.request(1 + step / 30, "patch", "Kiln shop/k1", user="ana", spec={"heat": step})
    scene = scene_of(logs.snapshot().timeline, (0, 12))
    plain, shaded = (painted(replace(scene, provisional=span))[0] for span in (None, scene.view))
    scrap = plain.copy()
    with QPainter(scrap) as painter:
        keys = paint_loads(BatchPainter(painter, LIGHT), scene)
    lanes = np.s_[int(scene.plot.top()) + 20 : int(scene.plot.bottom()), scene.left :]

    before, after = (where(each, LIGHT.write)[lanes].sum() for each in (plain, shaded))
    assert after < before
    for key in keys:
        corner = QRect(int(key.area.right()) - 60, int(key.area.top()) - 10, 60, 9)
        assert not where(plain.copy(corner), LIGHT.canvas).all()
        assert plain.copy(corner) == shaded.copy(corner)
    assert keys
