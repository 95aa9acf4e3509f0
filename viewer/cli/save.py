"""`stormscope save`: one file that every command opens, and stand-in names for it and for a report."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Final

import click

from viewer.cli.console import DONE, ProgressLine, complain, new_page, show
from viewer.cli.reading import (
    analyse_or_cut,
    check_filter,
    check_offsets,
    filter_flag,
    inputs_from,
    shown_by,
    warn_of_losses,
    with_reading_flags,
)
from viewer.model.inputs import Options

if TYPE_CHECKING:
    from viewer.model.snapshot import Snapshot
    from viewer.report import Excerpt
    from viewer.saving import Copy, Review

_MOST_WARNED_OF: Final = 30  # words in each list on standard error
ALL_NAMES_FIRST: Final = "--stand-ins needs all names before it replaces any"

stand_ins_flag = click.option(
    "--stand-ins",
    is_flag=True,
    help="Replace namespaces, objects, users, hosts, addresses and images with made-up names.",
)


@click.command()
@click.argument("paths", nargs=-1, metavar="PATH...")
@click.option("-o", "--out", metavar="FILE.storm", required=True, help="The file to write.")
@stand_ins_flag
@filter_flag
@with_reading_flags
def save(paths: Sequence[str], out: str, stand_ins: bool, filter_text: str, options: Options) -> int:
    """Save these logs and their analysis as one file, which every command opens as a PATH.

    Secrets are masked in it. A filter is kept for the window, and leaves nothing out.
    """
    from viewer.model.snapshot import Snapshot
    from viewer.report import ReportError, write_whole
    from viewer.saving import SaveError, check_target, file_of

    if not paths:
        raise click.UsageError("Name the logs to save: files, folders or archives, or - for standard input.")
    if not out:
        raise click.UsageError("--out: the name of the file is empty.")
    check_filter(filter_text)
    target = Path(out)
    try:
        if any(os.path.exists(path) and os.path.exists(target) and target.samefile(path) for path in paths):  # noqa: PTH110
            raise SaveError(f"Cannot write {target}: it is one of the files to read. Choose another name.")
        check_target(target)
        if not isinstance(snapshot := analyse_or_cut(inputs_from(paths), options), Snapshot):
            raise SaveError("These logs are too large to save. Choose a part with --since, --until or --namespace.")
        check_offsets(options, snapshot)
        shown_by(filter_text, snapshot.timeline)
        warn_of_losses(snapshot)
        copy = _copy(snapshot, options, filter_text, stand_ins=stand_ins)
        with ProgressLine() as progress:
            content = file_of(copy, progress)
        write_whole(target, content)
    except (SaveError, ReportError) as error:
        raise click.ClickException(str(error)) from error
    if copy.review:
        _print_review(copy.review)
    complain(f"Saved {target} ({len(content) / 1000:,.0f} kB). Secrets are masked in it.")
    return DONE


def excerpt_with_stand_ins(snapshot: "Snapshot", options: Options, filter_text: str) -> "Excerpt":
    """The same analysis and filter under stand-in names. What is left goes to standard error."""
    from viewer.report import Excerpt

    copy = _copy(snapshot, options, filter_text, stand_ins=True)
    _warn_of_leftovers(copy)
    complain("'stormscope save --stand-ins' lists them all, and the stand-in of each word.", "")
    timeline = copy.snapshot.timeline
    return Excerpt(copy.snapshot, shown_by(filter_text and timeline.recording.investigation.view.filter, timeline))


def runs_with_stand_ins(runs: Sequence["Snapshot"], options: Options) -> list["Snapshot"]:
    """Under the same stand-in names. What is left goes to standard error."""
    from viewer.report.stand_ins import caveats
    from viewer.saving import SaveError, copies_with_stand_ins

    try:
        with ProgressLine() as progress:
            copies = copies_with_stand_ins([(run, options) for run in runs], progress)
    except SaveError as error:
        raise click.ClickException(str(error)) from error
    complain(*(f"Warning: {sentence}" for sentence in caveats(*copies)))
    _warn_of_leftovers(copies[-1])
    return [copy.snapshot for copy in copies]


def _warn_of_leftovers(copy: "Copy") -> None:
    from viewer.report.stand_ins import CAVEAT, describe_replaced, what_is_left

    assert copy.review
    complain(f"{describe_replaced(copy.review)} {CAVEAT}")
    for title, words in what_is_left(copy.review):
        more = f" and {len(words) - _MOST_WARNED_OF:,} more" * (len(words) > _MOST_WARNED_OF)
        complain(f"{title}: {', '.join(words[:_MOST_WARNED_OF])}{more}.")


def _copy(snapshot: "Snapshot", options: Options, filter_text: str, *, stand_ins: bool) -> "Copy":
    from viewer.report.stand_ins import caveats
    from viewer.saving import SaveError, copy_of

    view = snapshot.timeline.recording.investigation.view
    try:
        with ProgressLine() as progress:
            view = replace(view, filter=filter_text or view.filter)
            copy = copy_of(snapshot, options, view=view, stand_ins=stand_ins, progress=progress)
    except SaveError as error:
        raise click.ClickException(str(error)) from error
    complain(*(f"Warning: {sentence}" for sentence in caveats(copy)))
    return copy


def _print_review(review: "Review") -> None:
    from viewer.report.stand_ins import CAVEAT, KEY_TITLE, describe_replaced, what_is_left

    page = new_page()
    page.say(KEY_TITLE, "heading")
    page.say(", ".join(f"{real}={other}" for real, other in review.key.items()), indent=2)
    for title, words in reversed(what_is_left(review)):
        page.heading(title)
        page.say(" ".join(words), indent=2)
    page.gap()
    page.say(describe_replaced(review))
    page.say(CAVEAT, "warning")
    show(page)
