"""`tooltriage report`: accuracy against cost."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tooltriage.cli.output import JsonFlag, plain, print_json, print_table, stderr, stdout
from tooltriage.cli.toolbox import open_toolbox, print_toolbox
from tooltriage.core.errors import InputError
from tooltriage.core.files import write_atomically
from tooltriage.decide.policy import Policy

if TYPE_CHECKING:
    from tooltriage.calibration import Report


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
    json: JsonFlag = False,
) -> None:
    """Compare a policy with each fixed route, random routing and the oracle. Needs no model."""
    from tooltriage import calibration
    from tooltriage.evaluation.report import to_html
    from tooltriage.evaluation.report.exports import curves_csv, rows_csv

    tools = open_toolbox(toolbox).report() if toolbox else None
    wanted: list[tuple[Path | None, Callable[[Report], str]]] = [
        (output, partial(to_html, toolbox=tools)),
        (curves, curves_csv),
        (rows, rows_csv),
    ]
    exports = [(path, render) for path, render in wanted if path]
    taken = {path.resolve() for path in (outcomes, policy) if path}
    for path, _ in exports:
        if path.resolve() in taken:
            raise InputError(f"Will not overwrite {path}: this command already reads or writes it.")
        taken.add(path.resolve())

    found = calibration.report(outcomes, Policy.load(policy) if policy else None, baseline=baseline)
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
