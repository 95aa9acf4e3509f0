"""Sums over the histories that the model allows. forward_backward.c has the method, and model.h the model."""

from typing import Final, NamedTuple

import numpy as np

from viewer import compiled
from viewer.infer import parameters as params
from viewer.infer.alignment.logged import LoggedReconciles
from viewer.infer.alignment.profile import ControllerProfile, Transitions
from viewer.infer.alignment.segments import Segments
from viewer.infer.alignment.slots import Slots
from viewer.infer.evidence import Weight
from viewer.model.arrays import flags_at, mask_of
from viewer.model.table import Array, Row, Table

TIMER: Final = -2
SPONTANEOUS: Final = -3


class Beam(NamedTuple):
    width: int  # the most hypotheses that are kept
    least_weight: float  # a hypothesis is dropped below this share of the likeliest


class StartCauses(Table):
    """What may have enqueued the key for each transition that is a start."""

    transition: Row
    event: Row  # or TIMER, which the reconcile before had set, or SPONTANEOUS
    chance: Weight  # that the start is true, and this enqueued it


class QueueModel:
    """What the kernel is given: first what is fixed, and then what is learned."""

    def __init__(self, slots: Slots, logged: LoggedReconciles, assumed: ControllerProfile) -> None:
        self.slots, self.logged, self.profile = slots, logged, assumed
        silent = LoggedReconciles.of(
            1, opens=-np.inf, closes=np.inf, first=-np.inf, last=-np.inf, over=np.inf, signature=0
        )
        lags = flags_at(logged.lag > 0, np.minimum(slots.due, slots.spent - 1))
        self.arguments = [
            compiled.Arguments(
                slots=slots,
                logged=LoggedReconciles.concat([silent, logged.updated(signature=assumed.signature)]),
                is_lagged=mask_of(slots.key[lags], slots.key.max() + 1),
                params={name: value for name, value in vars(params).items() if name.isupper()},
                TIMER=TIMER,
                SPONTANEOUS=SPONTANEOUS,
            )
        ]

    def believe(self, profile: ControllerProfile, rate: Array, foreign: Array) -> None:
        """`rate` is the probability that each event enqueues its key; `foreign` is as `foreign_weights` gives it."""
        self.profile, self.arguments[1:] = profile, [compiled.Arguments(profile=profile, rate=rate, foreign=foreign)]


def align(model: QueueModel, segments: Segments, beam: Beam) -> tuple[Transitions, StartCauses]:
    """Every transition that is not too unlikely, in the order of the segments and their slots."""
    found = compiled.run("align", *model.arguments, segments=segments, beam=beam)
    return (
        Transitions(**{name: found[f"transitions.{name}"] for name in Transitions.columns()}),
        StartCauses(**{name: found[f"causes.{name}"] for name in StartCauses.columns()}),
    )
