"""A comparison as console text, Markdown or JSON."""

from __future__ import annotations

import collections
import json
import math
from collections.abc import Callable, Sequence
from typing import Any

from lapmark.compare.comparison import Comparison, Finding, Verdict
from lapmark.reporters import markdown
from lapmark.reporters.text import printable, with_prefix
from lapmark.results.cells import aligned, without_empty_columns
from lapmark.results.units import format_seconds

_HEADER = ("Benchmark", "Old", "New", "Change", "95% interval", "p", "U test", "N", "Verdict", "Note")
_TEXT_COLUMNS = ("Benchmark", "Verdict", "Note")
_OUTCOMES = {
    0: "No regression found",
    1: "Regression",
    3: "Possible regression: a slowdown past the threshold is inconclusive",
}
_RED, _GREEN, _YELLOW = 31, 32, 33
# More unchanged rows than this are folded away in Markdown.
_MOST_UNFOLDED = 10


def title_of(finding: Finding) -> str:
    return finding.name if finding.metric.is_time else f"{finding.name} [{finding.metric.name}]"


def percentage(change: float | None) -> str:
    return "" if change is None else f"{change:+.1%}" if abs(change) < 1e4 else f"{100 * change:+.1e}%"


def worst_first(findings: Sequence[Finding]) -> list[Finding]:
    rank = {verdict: at for at, verdict in enumerate(Verdict)}
    return sorted(findings, key=lambda each: (not each.worse, rank[each.verdict], -abs(each.shift or 0)))


def _amount(finding: Finding, value: float | None) -> str:
    if value is None:
        return ""
    return format_seconds(value) if finding.metric.is_time else with_prefix(float(f"{value:.4g}"))


def _probability(p_value: float | None) -> str:
    return "" if p_value is None else "<0.0001" if p_value < 0.0001 else f"{p_value:.4f}"


def _cells(finding: Finding, quote: Callable[[str], str], verdict: str) -> list[str]:
    return [
        quote(title_of(finding)),
        _amount(finding, finding.old),
        _amount(finding, finding.new),
        percentage(finding.change),
        " to ".join(map(percentage, finding.interval or ())),
        _probability(finding.p_value),
        _probability(finding.rank_p_value),
        "/".join(map(str, finding.counts or ())),
        verdict,
        quote(finding.note),
    ]


def headline(comparison: Comparison) -> str:
    counts = collections.Counter(finding.verdict for finding in comparison.findings)
    tally = ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in Verdict if counts[verdict])
    return f"{_OUTCOMES[comparison.exit_code]} ({tally})"


def _footnotes(comparison: Comparison) -> list[str]:
    criteria, findings = comparison.criteria, comparison.findings
    change, paired = comparison.geometric_mean()
    times = "CPU time" if criteria.metrics[0].name == "cpu_time" else "time"
    lines = []
    if paired:
        lines.append(
            f"Geometric mean of {paired:,} paired {times}{'s' * (paired > 1)}: {percentage(change)}."
        )
    if tests := sum(finding.p_value is not None for finding in findings):
        size = f"{100 * criteria.threshold:g}%{' (or its own threshold)' * bool(criteria.thresholds)}"
        correction = f" / {tests:,} tests" * (tests > 1)
        lines.append(f"{comparison.method}.")
        lines.append(f"A change needs a size above {size} and p below {criteria.alpha:g}{correction}.")
        lines.append("Same is a smaller size whose interval rules out twice the threshold.")
    if comparison.advice:
        lines.append(comparison.advice)
    return lines


def _colour(finding: Finding) -> int:
    if finding.worse:
        return _YELLOW if finding.verdict is Verdict.INCONCLUSIVE else _RED
    return _GREEN if finding.verdict is Verdict.FASTER else 0


def as_console(comparison: Comparison, colour: bool = False) -> str:
    grid = [_HEADER, *[_cells(finding, printable, finding.verdict) for finding in comparison.findings]]
    header, *lines = aligned(without_empty_columns(grid), _TEXT_COLUMNS)
    if colour:
        codes = map(_colour, comparison.findings)
        lines = [
            f"\x1b[{code}m{line}\x1b[m" if code else line for code, line in zip(codes, lines, strict=True)
        ]
    warnings = [f"warning: {printable(warning)}" for warning in comparison.warnings]
    table = [header, "-" * len(header), *lines]
    blocks = (warnings, table, [*_footnotes(comparison), f"{headline(comparison)}."])
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _markdown_table(findings: Sequence[Finding]) -> str:
    lines = [
        _cells(each, markdown.literal, f"**{each.verdict}**" if each.worse else each.verdict)
        for each in findings
    ]
    return markdown.table(without_empty_columns([_HEADER, *lines]), _TEXT_COLUMNS).rstrip("\n")


def as_markdown(comparison: Comparison) -> str:
    findings = worst_first(comparison.findings)
    blocks = [f"> **Warning:** {markdown.literal(warning)}" for warning in comparison.warnings]
    blocks.append(f"### {headline(comparison)}")
    same = [finding for finding in findings if finding.verdict is Verdict.SAME]
    if len(same) > _MOST_UNFOLDED:
        blocks.append(_markdown_table(findings[: -len(same)]))
        blocks += [f"<details><summary>{len(same):,} same</summary>", _markdown_table(same), "</details>"]
    else:
        blocks.append(_markdown_table(findings))
    blocks.append(" ".join(_footnotes(comparison)))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


def _entry(finding: Finding) -> dict[str, Any]:
    return {
        "name": finding.name,
        "metric": finding.metric.name,
        "verdict": finding.verdict.value,
        "worse": finding.worse,
        "old": _finite(finding.old),
        "new": _finite(finding.new),
        "change": _finite(finding.change),
        "interval": finding.interval,
        "p_value": finding.p_value,
        "corrected_p_value": finding.corrected_p_value,
        "u_test_p_value": finding.rank_p_value,
        "threshold": finding.threshold,
        "counts": finding.counts,
        "note": finding.note,
    }


def as_json(comparison: Comparison) -> str:
    """One benchmark a line, which is both quick to write and easy to search."""
    summary = {
        "warnings": comparison.warnings,
        "exit_code": comparison.exit_code,
        "method": comparison.method,
        "geometric_mean_change": comparison.geometric_mean()[0],
    }
    head = "".join(f'  "{key}": {json.dumps(value)},\n' for key, value in summary.items())
    entries = ",\n    ".join([json.dumps(_entry(finding)) for finding in comparison.findings])
    return f'{{\n{head}  "benchmarks": [\n    {entries}\n  ]\n}}\n'
