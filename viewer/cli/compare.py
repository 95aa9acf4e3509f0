"""`stormscope compare`: two runs, side by side."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from viewer.cli.console import DONE, FAILED, GATE_TRIPPED, complain, new_page, show
from viewer.cli.reading import (
    analyse,
    analyse_by_any_means,
    check_offsets,
    inputs_from,
    report_on,
    warn_of_losses,
    warn_of_memory,
    with_reading_flags,
)
from viewer.cli.save import ALL_NAMES_FIRST, runs_with_stand_ins, stand_ins_flag
from viewer.model.inputs import Input, Options
from viewer.ui.startup import missing_requirement

if TYPE_CHECKING:
    from viewer.findings.compare import Comparison
    from viewer.long_logs.reports import LongReport
    from viewer.model.snapshot import Snapshot


@click.command(epilog="Exit status: 0 done, 1 the gate tripped, 2 the job could not be done or the gate cannot tell.")
@click.argument("before")
@click.argument("after")
@click.option("--window", is_flag=True, help="Show both timelines in a window, on one axis.")
@click.option("--markdown", is_flag=True, help="Print Markdown, to paste into a pull request.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
@click.option(
    "--fail-on",
    type=click.Choice(["worse"], case_sensitive=False),
    help="Exit with 1 if the verdict is Worse, and with 2 if it is Cannot tell.",
)
@stand_ins_flag
@with_reading_flags
def compare(
    before: str,
    after: str,
    window: bool,
    markdown: bool,
    as_json: bool,
    fail_on: str | None,
    stand_ins: bool,
    options: Options,
) -> int:
    """Print what changed between two runs: their figures, and the findings gone, new and kept.

    BEFORE and AFTER are each a file, a folder or an archive.
    """
    if window + markdown + as_json > 1:
        raise click.UsageError("Choose one of --window, --markdown and --json.")
    if window and fail_on:
        raise click.UsageError("--fail-on does not go with --window.")
    if window and stand_ins:
        raise click.UsageError("--stand-ins does not go with --window. There, choose Edit › Use stand-in names.")
    if window and (missing := missing_requirement(needs_display=True)):
        raise click.ClickException(missing)
    first, second = inputs_from([before, after])
    if window:
        from viewer.ui.app import run_comparison

        warn_of_memory([first, second], options, "--window shows all of both runs")
        return run_comparison([first], [second], options)

    from viewer.findings.compare import compare as compare_runs
    from viewer.model.snapshot import Snapshot
    from viewer.report import markdown_comparison
    from viewer.report.comparison_json import comparison_json
    from viewer.report.terminal import print_comparison

    runs = _analysed((first, second), options, stand_ins)
    for run in runs:
        warn_of_losses(run)
    comparison = compare_runs(*(run if isinstance(run, Snapshot) else run.run for run in runs))
    if markdown or as_json:
        show((markdown_comparison if markdown else comparison_json)(comparison))
    else:
        page = new_page()
        print_comparison(page, comparison)
        show(page)
    return _gate(comparison, runs) if fail_on else DONE


def _analysed(inputs: Sequence[Input], options: Options, stand_ins: bool) -> "Sequence[Snapshot | LongReport]":
    from viewer.long_logs.digest import Wanted
    from viewer.model.snapshot import Snapshot

    if stand_ins:
        snapshots = [analyse([each], options, ALL_NAMES_FIRST) for each in inputs]
        check_offsets(options, *snapshots)
        return runs_with_stand_ins(snapshots, options)
    opened = [analyse_by_any_means([each], options) for each in inputs]
    check_offsets(options, *opened)
    return [each if isinstance(each, Snapshot) else report_on(each, Wanted(comparison=True)) for each in opened]


def _gate(comparison: "Comparison", runs: "Sequence[Snapshot | LongReport]") -> int:
    from viewer.findings.compare import Trend
    from viewer.model.snapshot import Snapshot
    from viewer.report.findings import gate_refusals, verdict_of

    refusals = [
        f"{name}: {refusal}"
        for name, run in zip(("BEFORE", "AFTER"), runs, strict=True)
        for refusal in (gate_refusals(run.timeline) if isinstance(run, Snapshot) else run.refusals)
    ]
    if refusals or comparison.trend == Trend.UNKNOWN:
        complain("", *(refusals or [f"The gate cannot judge. {verdict_of(comparison)}"]))
        return FAILED
    if comparison.trend == Trend.WORSE:
        complain("", f"--fail-on worse tripped. {verdict_of(comparison)}")
        return GATE_TRIPPED
    return DONE
