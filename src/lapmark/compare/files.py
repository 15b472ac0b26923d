"""Compares two saved runs."""

from __future__ import annotations

from lapmark.compare import conditions, estimates
from lapmark.compare.comparison import Comparison, Finding, Verdict
from lapmark.compare.criteria import Criteria
from lapmark.compare.pairing import pair_up
from lapmark.compare.verdicts import Trial, check_comparable, judge, triage
from lapmark.results.table import Results


def compare(old: Results, new: Results, criteria: Criteria) -> Comparison:
    pairs = pair_up(old, new)
    check_comparable(pairs, criteria)
    outcomes = list(triage(pairs, criteria))
    sides = [(each.old, each.new) for each in outcomes if isinstance(each, Trial) and each.has_ratio]
    tested = estimates.unpaired(sides, criteria.noise_floor)
    tests = sum(estimate.p_value is not None for estimate in tested)
    evidence = zip(tested, estimates.rank_p_values(sides), strict=True)
    findings: list[Finding] = []
    for outcome in outcomes:
        if isinstance(outcome, Trial):
            estimate, rank_p_value = next(evidence) if outcome.has_ratio else (None, None)
            outcome = judge(outcome, estimate, criteria, tests)
            outcome.rank_p_value = rank_p_value
        findings.append(outcome)
    method = (
        f"Welch's test on log times, with {100 * criteria.noise_floor:g}% of noise assumed between processes"
    )
    warnings = conditions.warnings(old.context, new.context, pairs)
    return Comparison(findings, criteria, method, warnings, _advice(findings, tests < len(tested)))


def _advice(findings: list[Finding], lacks_repetitions: bool) -> str:
    verdicts = {finding.verdict for finding in findings}
    if lacks_repetitions:
        return "One value shows no noise: run with --benchmark_repetitions=5, or use `lapmark ab`."
    if verdicts & {Verdict.SLOWER, Verdict.FASTER}:
        return "On a busy machine, separate runs differ by more than is assumed: confirm with `lapmark ab`."
    return "`lapmark ab` measures until it can decide." if Verdict.INCONCLUSIVE in verdicts else ""
