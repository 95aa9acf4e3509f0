"""A finding: its cost and the rows that prove it. Its story comes last, as the findings list tells that too."""

from functools import partial

import numpy as np

from viewer.queries.operations import operations_of
from viewer.queries.parties import parties_of
from viewer.report.document import badge, muted, stacked
from viewer.report.explanation import (
    SEVERITY_TONES,
    Explanation,
    add_conflicts,
    add_findings,
    longest_first,
    waiter_cells,
)
from viewer.report.findings import advice_of, summary_of
from viewer.report.outline import proof_records
from viewer.report.wording import describe_span, is_of_several_days, kind_title
from viewer.ui.panes.finding_words import cost_words, sentences


def finding_page(sheet: Explanation, row: int) -> None:
    findings = sheet.snapshot.findings
    finding, proof = findings[row], findings[row].proof
    sheet.title(kind_title(finding.kind), finding.subject)
    ending = "still going when the log ends" if finding.ongoing else "over before the log ends"
    ending = "over here, but still going elsewhere" if finding.is_outlasted else ending
    sheet.line(badge(finding.severity.name.lower(), SEVERITY_TONES[finding.severity]), muted(ending))
    causes = [place for place, each in enumerate(findings) if finding.parent_id and each.id == finding.parent_id]
    when = describe_span(finding.span, dated=is_of_several_days(sheet.timeline.span))
    sheet.line(muted(stacked(cost_words(sheet.timeline, finding), when)))
    add_findings(sheet, causes, "Listed under")
    is_subject = np.isin(proof.objects, parties_of(sheet.timeline, finding).subjects)
    sheet.listing(
        "Objects", proof.objects[np.argsort(~is_subject, kind="stable")], lambda each: (sheet.object_link(each),), "*"
    )
    operations = operations_of(sheet.timeline)
    rows = operations.among(proof)
    writes_first = rows[np.argsort(~operations.is_write[rows], kind="stable")]
    sheet.listing("Requests" if len(proof.requests) else "Changes", writes_first, sheet.request_cells, "*>", few=3)
    add_conflicts(sheet, "Conflicts", proof.conflicts, names_loser=True)
    sheet.listing("Reconciles", proof.reconciles, sheet.reconcile_cells, "<*>", few=3)
    waits = longest_first(proof.waits, sheet.timeline.waits)
    sheet.listing("Waits", waits, partial(waiter_cells, sheet), "*>", "longest first", few=3)
    telling = proof_records(sheet.timeline, finding)
    sheet.raw_lines("Raw lines", np.array([each.record for each in telling]), [each.caption for each in telling])
    sheet.section("What happens")
    for sentence in sentences(summary_of(sheet.timeline, finding)):
        sheet.paragraph(sentence)
    sheet.section("The usual fix")
    sheet.block(advice_of(sheet.timeline, finding), "advice")
