"""What the window shows of a long log as a whole."""

import os
import pickle
from collections.abc import Iterator
from dataclasses import replace
from typing import Final

from viewer.ingest.stretches import Stretches
from viewer.long_logs.digest import Occurrence, Wanted, digest_of
from viewer.long_logs.joining import Storm, join
from viewer.model.overview import Headline, Overview
from viewer.scratch import write_named

_GROWTH_WORTH_JOINING: Final = 1.1  # each join goes through all stretches so far


def overview_of(stretches: Stretches) -> Overview:
    write_named(plan := stretches.folder / os.urandom(8).hex(), pickle.dumps(stretches))
    return Overview(stretches.activity, stretches.spans, plan, stretches.sources)


def stretches_of(overview: Overview) -> Stretches:
    assert overview.plan
    return pickle.loads(overview.plan.read_bytes())


def surveyed(overview: Overview) -> Iterator[Overview]:
    """With the findings so far, again and again. It takes one core, and leaves the rest to the window."""
    stretches = stretches_of(overview)
    occurrences: list[Occurrence] = []
    joined = 0
    for number in range(len(stretches)):
        occurrences += digest_of(stretches, number, Wanted()).occurrences
        if number + 1 == len(stretches) or number + 1 >= joined * _GROWTH_WORTH_JOINING:
            joined = number + 1
            yield replace(overview, headlines=tuple(map(_headline, join(occurrences))), surveyed=joined)


def _headline(storm: Storm) -> Headline:
    teller = storm.head.teller
    assert teller.entry
    spans = (*(each.span for each in storm.tellings), *(each.span for each in storm.repeats))
    return Headline(*teller.key, storm.head.severity, teller.entry.headline, teller.stretch, spans)
