"""Snapshots as text and files, each written whole or not at all. Pictures come as bytes, so nothing here needs Qt."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from viewer.model.items import Shown
from viewer.model.recording import Source
from viewer.model.snapshot import Snapshot
from viewer.model.timeline import Span
from viewer.report.documents import html_report, markdown_comparison, markdown_report
from viewer.report.excerpt import Excerpt
from viewer.report.folder import Content, ReportError, check_folder, replace_report, spare, write_whole
from viewer.report.summary import summary_json
from viewer.report.tables import csv_files
from viewer.report.trace import trace_json

__all__ = [
    "Excerpt",
    "ReportError",
    "check_folder",
    "html_report",
    "markdown_comparison",
    "markdown_report",
    "spare",
    "trace_json",
    "write_files",
    "write_reports",
    "write_whole",
]


def write_reports(
    snapshot: Snapshot,
    folder: Path,
    pictures: Mapping[str, bytes],
    shown: Shown | None = None,
    span: Span | None = None,
    inputs: Sequence[Path] = (),
    part: str = "",
) -> list[Path]:
    """Replace the report in `folder`, but never write over one of `inputs`. Raises ReportError.

    Without pictures, there is no HTML either.
    """
    excerpt = Excerpt(snapshot, shown, span, part=part)
    contents: dict[str, Content] = {
        **csv_files(excerpt),
        "summary.json": summary_json(excerpt),
        "report.md": markdown_report(excerpt),
        "trace.json": trace_json(excerpt),
    }
    if pictures:
        contents |= {**pictures, "report.html": html_report(excerpt, pictures)}
    return write_files(folder, contents, snapshot.timeline.recording.sources, inputs)


def write_files(
    folder: Path, contents: Mapping[str, Content], sources: Iterable[Source], inputs: Sequence[Path]
) -> list[Path]:
    read = {Path(source.name).name for source in sources}
    spare([folder / name for name in contents if name in read], inputs)
    return replace_report(folder, contents)
