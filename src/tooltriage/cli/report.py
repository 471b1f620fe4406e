"""`tooltriage report`: accuracy against cost."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tooltriage.cli.output import JsonFlag, plain, print_json, print_table, stderr, stdout
from tooltriage.cli.toolbox import open_toolbox, print_toolbox
from tooltriage.core.files import FileKind, check_outputs, starting, write_atomically
from tooltriage.decide.policy import Policy

if TYPE_CHECKING:
    from tooltriage.calibration import Report

_PAGE = FileKind("a report", starting(r"\s*<!doctype html>.*<title>tooltriage: \w+ against cost"))
_CURVES = FileKind("curves", starting(r"signal,helps_when,threshold,[\w,]*,fitted_rows\n"))
_ROWS = FileKind("rows", starting(r"id,question,fitted,confidence,[\w,]*,baseline_answer\n"))
_SAMPLE = FileKind("a new sample", reason="it may hold people's verdicts")


def report(
    outcomes: Annotated[Path, typer.Argument(help="An outcomes file that the policy was not fitted on.")],
    policy: Annotated[Path | None, typer.Option(help="The policy to replay.")] = None,
    baseline: Annotated[
        str | None, typer.Option(help="The route to compare with. Default: the policy's.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write a self-contained HTML page.")
    ] = None,
    curves: Annotated[Path | None, typer.Option(help="Write every point of every curve as CSV.")] = None,
    rows: Annotated[
        Path | None, typer.Option(help="Write what the policy did on each question as CSV.")
    ] = None,
    toolbox: Annotated[Path | None, typer.Option(help="Add this toolbox's use and cost.")] = None,
    to_check: Annotated[
        Path | None,
        typer.Option(help="Write a random sample of the judge's pairs as CSV, for people to check."),
    ] = None,
    pairs: Annotated[int | None, typer.Option(min=1, help="How many pairs to write. Default: 300.")] = None,
    checked: Annotated[Path | None, typer.Option(help="That file, with people's verdicts.")] = None,
    json: JsonFlag = False,
) -> None:
    """Compare a policy with each fixed route, random routing and the oracle. Needs no model."""
    from tooltriage import calibration
    from tooltriage.calibration.checking import DEFAULT_PAIRS
    from tooltriage.evaluation.report import to_html
    from tooltriage.evaluation.report.exports import curves_csv, rows_csv, sample_csv

    check_outputs(
        (output, _PAGE),
        (curves, _CURVES),
        (rows, _ROWS),
        (to_check, _SAMPLE),
        inputs=[outcomes, policy, checked],
    )
    tools = open_toolbox(toolbox).report() if toolbox else None
    wanted: list[tuple[Path | None, Callable[[Report], str]]] = [
        (output, partial(to_html, toolbox=tools)),
        (curves, curves_csv),
        (rows, rows_csv),
        (to_check, partial(sample_csv, pairs=pairs or DEFAULT_PAIRS)),
    ]
    exports = [(path, render) for path, render in wanted if path]
    found = calibration.report(
        outcomes, Policy.load(policy) if policy else None, baseline=baseline, checked=checked
    )
    for path, render in exports:
        write_atomically(path, render(found))
    for warning in found.warnings:
        stderr.print(plain(f"Note: {warning}", "yellow"))
    if json:
        print_json(found.to_dict() | ({"toolbox": tools.to_dict()} if tools else {}))
    else:
        _print(found)
        if tools:
            print_toolbox(tools)
    for path, _ in exports:
        stderr.print(plain(f"Wrote {path}."))
    if to_check:
        task = "gives the same answer as the reference" if found.metric == "agreement" else "is right"
        stderr.print(
            plain(
                f"Under agree, put yes where the answer {task}, else no. Work from the top, and skip none. "
                f"Then give `calibrate` these outcomes and --checked {to_check}."
            )
        )


def _print(found: "Report") -> None:
    from tooltriage.evaluation.report.cells import comparison

    headline, *details = found.verdict
    stdout.print(plain(headline, "bold"))
    stdout.print(plain(" ".join(details)))
    print_table(comparison(found, brief=True))
    if "policy" in found.systems:
        mix = ", ".join(f"{route} {share:.0%}" for route, share in found.systems["policy"].route_mix.items())
        stdout.print(plain(f"Routes: {mix}."))
        stdout.print(
            f"Of {found.n:,} questions, routing lost {found.lost_count:,} and won {found.won_count:,}."
        )
    if fit := found.reliability:
        area = "undefined" if fit.auroc is None else f"{fit.auroc:.3f}"
        stdout.print(f"Confidence: ECE {fit.ece:.3f}, Brier {fit.brier:.3f}, AUROC {area}.")
    if judge := found.judge:
        hint = " The page (-o) shows its doubtful pairs, and --to-check FILE.csv writes a sample to check."
        stdout.print(plain(judge.summary + ("" if judge.checks else hint)))
