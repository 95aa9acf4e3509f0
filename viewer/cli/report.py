"""`stormscope report`: the findings, the files, and the gates."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from viewer.cli.console import DONE, FAILED, GATE_TRIPPED, ProgressLine, complain, new_page, on_screen, show
from viewer.cli.follow import Following, follow_flag
from viewer.cli.reading import (
    analyse,
    analyse_by_any_means,
    analyse_or_cut,
    check_filter,
    check_offsets,
    filter_flag,
    inputs_from,
    parsed,
    report_on,
    shown_by,
    warn_of_losses,
    with_reading_flags,
)
from viewer.cli.save import ALL_NAMES_FIRST, excerpt_with_stand_ins, stand_ins_flag
from viewer.model.inputs import Options
from viewer.model.legible import listed
from viewer.ui.startup import missing_requirement

if TYPE_CHECKING:
    from viewer.findings.budgets import Budget
    from viewer.findings.tallies import Tally
    from viewer.ingest.stretches import Stretches
    from viewer.report import Excerpt


@click.command(epilog="Exit status: 0 done, 1 a gate tripped, 2 the job could not be done.")
@click.argument("paths", nargs=-1, metavar="PATH...")
@click.option("-o", "--out", metavar="DIR", help="Also write the CSV files, pictures, Markdown, HTML and trace here.")
@click.option("--no-images", is_flag=True, help="Leave out the pictures and the HTML, so that Qt is not needed.")
@click.option("--scale", type=float, default=2, metavar="N", help="Pixels per point in the pictures.  [default: 2]")
@click.option(
    "--fail-on",
    type=click.Choice(["info", "warning", "critical"], case_sensitive=False),
    help="Exit with 1 if a finding is this severe or worse.",
)
@click.option(
    "--budget",
    "budgets",
    metavar="NAME=LIMIT",
    multiple=True,
    help="Exit with 1 if the run exceeds this: reconciles-per-object=20, conflicts=0, backoff=30s.",
)
@stand_ins_flag
@follow_flag
@filter_flag
@with_reading_flags
def report(
    paths: Sequence[str],
    out: str | None,
    no_images: bool,
    scale: float,
    fail_on: str | None,
    budgets: Sequence[str],
    stand_ins: bool,
    follow: bool,
    filter_text: str,
    options: Options,
) -> int:
    """Print what went wrong in these logs. Needs no display.

    A PATH is a file, a folder or an archive, and - is standard input.
    """
    if not paths:
        raise click.UsageError("Name the logs to read: files, folders or archives, or - for standard input.")
    if out == "":
        raise click.UsageError("--out: the name of the folder is empty.")
    if not 0 < scale < float("inf"):
        raise click.UsageError("--scale: give a number above 0, such as 1 or 2.5.")
    check_filter(filter_text)
    folder = None if out is None else Path(out)
    if stand_ins and follow:
        raise click.UsageError(f"{ALL_NAMES_FIRST}, so it cannot go with --follow.")
    return run_report(
        paths, options, filter_text, folder, None if no_images else scale, fail_on, budgets, follow, stand_ins
    )


def run_report(
    paths: Sequence[str],
    options: Options,
    filter_text: str,
    out: Path | None,
    scale: float | None = 2,
    fail_on: str | None = None,
    budgets: Sequence[str] = (),
    follow: bool = False,
    stand_ins: bool = False,
) -> int:
    """With no `scale`, there are no pictures."""
    from viewer.findings.budgets import parse_budget
    from viewer.model.snapshot import Snapshot
    from viewer.report import Excerpt, write_reports
    from viewer.report.findings import gate_refusals
    from viewer.report.terminal import print_report

    limits = [parsed("--budget", parse_budget, text) for text in budgets]
    if fail_on or limits:
        _require_all(paths)
    if out and scale and (missing := missing_requirement(needs_display=False)):
        raise click.ClickException(f"{missing}\n'stormscope report --no-images' does without Qt.")
    if out:
        _check(out)
    if following := Following() if follow else None:
        snapshot = following.conclude(following.run(paths, options, filter_text, limits))
    else:
        inputs = inputs_from(paths)
        or_cut = analyse_by_any_means if limits else analyse_or_cut
        opened = analyse(inputs, options, ALL_NAMES_FIRST) if stand_ins else or_cut(inputs, options)
        if not isinstance(opened, Snapshot):
            return _report_long(opened, paths, filter_text, out, scale, fail_on, limits)
        snapshot = opened
    check_offsets(options, snapshot)
    excerpt = Excerpt(snapshot, shown_by(filter_text, snapshot.timeline))
    reported = excerpt_with_stand_ins(snapshot, options, filter_text) if stand_ins else excerpt
    if not on_screen(sys.stdout):  # on a screen, the report itself shows them
        warn_of_losses(reported.snapshot)
    page = new_page()
    print_report(page, reported)
    show(page)
    if out:
        write = partial(write_reports, reported.snapshot, shown=reported.shown, inputs=_as_paths(paths))
        _write(lambda: reported, out, scale, lambda folder, pictures, _: write(folder, pictures))
    trips = _trips(excerpt, fail_on, limits)
    refusals = gate_refusals(snapshot.timeline, filter_text) if fail_on or limits else []
    if following and (fail_on or limits):
        trips = trips or following.trips(fail_on)
        refusals = following.lasting(refusals, snapshot)
        refusals += [] if trips else following.refusals(has_budgets=bool(limits))
    return _exit_status(trips, refusals)


def _report_long(
    stretches: "Stretches",
    paths: Sequence[str],
    filter_text: str,
    out: Path | None,
    scale: float | None,
    fail_on: str | None,
    budgets: "Sequence[Budget]",
) -> int:
    from viewer.long_logs.digest import Wanted, excerpt_of
    from viewer.model.snapshot import Severity
    from viewer.report.terminal import print_outline

    check_offsets(stretches.options, stretches)
    report = report_on(stretches, Wanted(filter_text, files=bool(out), budgets=tuple(budgets)))
    if not on_screen(sys.stdout):
        warn_of_losses(report)
    print_outline(page := new_page(), report.outline)
    show(page)
    if out:
        detail = partial(excerpt_of, stretches, report.worst_stretch, filter_text)
        _write(detail, out, scale, partial(report.write, inputs=_as_paths(paths)))
    trips = _tripped_by(fail_on, report.failing(Severity[fail_on.upper()])) if fail_on else []
    return _exit_status([*trips, *_over_budget(report.tallies, budgets)], report.refusals if fail_on or budgets else [])


def _as_paths(paths: Sequence[str]) -> list[Path]:
    return [Path(path) for path in paths]


def _exit_status(trips: list[str], refusals: list[str]) -> int:
    complain(*([""] if trips or refusals else []), *trips, *refusals)
    return FAILED if refusals else GATE_TRIPPED if trips else DONE


def _require_all(paths: Sequence[str]) -> None:
    for path in paths:
        if path != "-" and not os.path.exists(path):  # noqa: PTH110 (Path.exists raises for a name that is too long)
            raise click.ClickException(f"{path} does not exist, and a gate must not pass for want of a log.")


def _check(out: Path) -> None:
    from viewer.report import ReportError, check_folder

    try:
        check_folder(out)
    except ReportError as error:
        raise click.ClickException(str(error)) from error


def _write(
    excerpt_of: Callable[[], "Excerpt"],
    out: Path,
    scale: float | None,
    write: Callable[[Path, Mapping[str, bytes], "Excerpt"], list[Path]],
) -> None:
    """`excerpt_of` gives what the pictures show, which may take a while."""
    from viewer.report import ReportError

    try:
        with ProgressLine("Writing the files"):
            excerpt, pictures = excerpt_of(), {}
            if scale:
                from viewer.draw.pictures import render_pictures

                pictures = render_pictures(excerpt.snapshot, excerpt.shown, scale=scale)
            written = write(out, pictures, excerpt)
    except ReportError as error:
        raise click.ClickException(str(error)) from error
    except KeyboardInterrupt:
        complain("", f"Interrupted while writing the files for {out}.")
        raise
    first = "report.html" if pictures else "report.md"
    complain("", f"Wrote {len(written)} files to {out.absolute()}. Begin with {out / first}.")


def _over_budget(tallies: "Mapping[str, Tally]", budgets: "Sequence[Budget]") -> list[str]:
    from viewer.findings.budgets import BudgetError, find_breaches
    from viewer.report.findings import describe_breach

    try:
        breaches = find_breaches(tallies, budgets)
    except BudgetError as error:
        raise click.ClickException(str(error)) from error
    for name in dict.fromkeys(each.measure.name for each in budgets if not tallies[each.name].is_exact):
        complain(f"These logs show only a part of what the budget {name} counts, so the true figure may be higher.")
    return [f"Over budget. {describe_breach(breach)}" for breach in breaches]


def _trips(excerpt: "Excerpt", fail_on: str | None, budgets: "Sequence[Budget]") -> list[str]:
    """A sentence for each gate that tripped."""
    from viewer.findings.budgets import failing_findings, tallies_for
    from viewer.model.snapshot import Severity

    trips = _over_budget(tallies_for(excerpt.timeline, budgets), budgets)
    if not fail_on:
        return trips
    least = Severity[fail_on.upper()]
    failing = [(each.kind, each.subject) for each in failing_findings(excerpt.findings, least)]
    failing += [(each.kind, each.subject) for each in excerpt.earlier if each.severity >= least]
    return [*_tripped_by(fail_on, failing), *trips]


def _tripped_by(fail_on: str | None, failing: Sequence[tuple[str, str]]) -> list[str]:
    names = listed([f"{kind} ({subject})" for kind, subject in failing])
    return [f"--fail-on {fail_on} tripped by {names}."] if failing else []
