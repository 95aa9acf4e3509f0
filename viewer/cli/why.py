"""`stormscope why` and `why-not`: the causes of reconciles, and the reasons that there were none."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import click

from viewer.cli.console import DONE, ProgressLine, complain, new_page, show
from viewer.cli.reading import analyse, analyse_or_cut, check_offsets, inputs_from, warn_of_losses, with_reading_flags
from viewer.model.inputs import Options

if TYPE_CHECKING:
    from viewer.ingest.stretches import Stretches
    from viewer.model.snapshot import Snapshot
    from viewer.report.page import Page


@click.command()
@click.argument("what")
@click.argument("paths", nargs=-1, metavar="PATH...")
@with_reading_flags
def why(what: str, paths: Sequence[str], options: Options) -> int:
    """Print the chain of causes of a reconcile, the causes of an object's reconciles, or what a client does.

    WHAT is a reconcile id or an audit id, or the start of one; an object, as NAME, NAMESPACE/NAME, KIND/NAME or
    'KIND NAMESPACE/NAME'; or a client or a controller, as NAME, client/NAME or controller/NAME.
    """
    from viewer.report.why import print_why

    return _answer(print_why, what, paths, options)


@click.command()
@click.argument("what")
@click.argument("paths", nargs=-1, metavar="PATH...")
@with_reading_flags
def why_not(what: str, paths: Sequence[str], options: Options) -> int:
    """Print which changes woke nothing, and the likeliest reason.

    WHAT is an object, as NAME, NAMESPACE/NAME, KIND/NAME or 'KIND NAMESPACE/NAME'; or the id of a write, or the start
    of one.
    """
    from viewer.report.why_not import print_why_not

    return _answer(print_why_not, what, paths, options)


def _answer(tell: "Callable[[Page, Snapshot, str], None]", what: str, paths: Sequence[str], options: Options) -> int:
    if not paths:
        raise click.UsageError("Name what to explain, and then the logs to read.")
    from viewer.model.snapshot import Snapshot
    from viewer.report.naming import COUNTED_ID, NotFoundError

    inputs, reason = inputs_from(paths), "This id counts a key's reconciles from the start"
    opened = analyse(inputs, options, reason) if COUNTED_ID.fullmatch(what.strip()) else analyse_or_cut(inputs, options)
    check_offsets(options, opened)
    snapshot = opened if isinstance(opened, Snapshot) else _stretch_with(what.strip(), opened)
    warn_of_losses(snapshot)
    page = new_page()
    try:
        tell(page, snapshot, what)
    except NotFoundError as error:
        raise click.ClickException(str(error)) from error
    show(page)
    return DONE


def _stretch_with(what: str, stretches: "Stretches") -> "Snapshot":
    from viewer.long_logs.naming import stretch_naming
    from viewer.model.timeline import Span
    from viewer.pipeline import finished, stretch_snapshots
    from viewer.report.wording import describe_span

    with ProgressLine() as progress:
        number = stretch_naming(stretches, what)
        snapshot = finished(stretch_snapshots(stretches, stretches.open(number, progress), progress))
    cut, whole = snapshot.timeline.recording.cut, stretches.activity.span
    covered = Span(max(cut.since or 0, whole.start), min(cut.until or whole.end, whole.end))
    complain(
        f"The logs are too large to hold. This is from the stretch that has most on it, with its margins: "
        f"{describe_span(covered, dated=True)}. Choose another time with --since and --until."
    )
    return snapshot
