"""`tooltriage toolbox make` and `add`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from tooltriage.cli.model_options import ModelOptions, with_options
from tooltriage.cli.output import JsonFlag, plain, print_json, stderr, stdout
from tooltriage.cli.reading import with_example_flags
from tooltriage.cli.tree import describe_usage
from tooltriage.core.errors import InputError, one_line
from tooltriage.core.table import given_data
from tooltriage.readers.options import ReadOptions
from tooltriage.readers.tables import read_tables
from tooltriage.toolmaker import Toolbox
from tooltriage.toolmaker.making.examples import Member, read_members
from tooltriage.toolmaker.making.intake import MakeReport, ToolResult
from tooltriage.toolmaker.making.workshop import FamilyReport

SharedTable = Annotated[
    list[Path] | None, typer.Option(help="A file of tables, for the examples that have none. Repeatable.")
]


@with_example_flags
@with_options(ModelOptions)
def make(
    examples: Annotated[Path, typer.Argument(help="A file of questions, with or without answers.")],
    folder: Annotated[Path, typer.Option("--toolbox", help="The folder to add tools to.")],
    options: ModelOptions,
    reading: ReadOptions,
    table: SharedTable = None,
    maker_model: Annotated[str | None, typer.Option(help="A stronger model to write the tools.")] = None,
    maker_base_url: Annotated[str | None, typer.Option(help="Its server. Default: --base-url.")] = None,
    review: Annotated[
        bool | None,
        typer.Option(help="Confirm or correct results where answers are missing. Default: at a terminal."),
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Take only the first questions.")] = None,
    json: JsonFlag = False,
) -> None:
    """Group examples into families, and make a verified tool for each."""
    questions, toolbox = _read(examples, table, reading)[:limit], Toolbox(folder)
    maker = None
    if maker_model:
        is_remote = not maker_model.startswith("hf:")
        server = maker_base_url or (options.base_url if is_remote else None)
        maker = ModelOptions(model=maker_model, base_url=server, cache=options.cache).load_model()
        if is_remote and options.model.startswith("hf:") and not maker_base_url:
            options = replace(options, base_url=None)  # It can only have been meant for the maker.
    elif maker_base_url:
        raise InputError("--maker-base-url goes with --maker-model.")
    asks = sys.stdin.isatty() if review is None else review
    report = toolbox.make(
        questions, options.load_model(), maker=maker, review=_ask if asks else None, progress=_print_family
    )
    if json:
        print_json(report.to_dict())
    else:
        print_made(report)


@with_example_flags
def add(
    source: Annotated[Path, typer.Argument(help="A Python file of typed functions.")],
    examples: Annotated[Path, typer.Argument(help="A file of questions with answers.")],
    folder: Annotated[Path, typer.Option("--toolbox", help="The folder to add tools to.")],
    reading: ReadOptions,
    table: SharedTable = None,
    json: JsonFlag = False,
) -> None:
    """Verify your own functions on examples, and keep those that pass."""
    report = Toolbox(folder).add(source, _read(examples, table, reading), progress=_print_family)
    if json:
        print_json(report.to_dict())
    else:
        print_made(report)
    if report.not_made:
        raise typer.Exit(1)


def _read(examples: Path, tables: list[Path] | None, reading: ReadOptions) -> list[Member]:
    members = read_members(examples, reading)
    shared = given_data(tables=read_tables(*tables or (), options=reading))
    return [
        replace(each, question=replace(each.question, table=each.question.table or shared))
        for each in members
    ]


def print_made(report: MakeReport) -> None:
    for result in report.results:
        stdout.print(plain(f"{result.tool}: {one_line(result.question)} -> {one_line(result.answer)}"))
    if report.results:
        stdout.print("Nobody has checked these results. To confirm or correct them, run again with --review.")
    served = sum(family.size for family in report.families if family.tool)
    stdout.print(plain(f"Made {', '.join(report.made) or 'no new tool'}.", "bold"))
    stdout.print(f"Examples with a tool: {served:,}. Spent: {describe_usage(report.usage)}.")


def _print_family(family: FamilyReport) -> None:
    outcome = f"the tool {family.tool}" if family.tool else f"no tool: {family.reason}"
    text = f"{family.size:,} like {one_line(family.example, 90)!r}: {outcome}."
    stderr.print(plain(text, "green" if family.tool else "yellow"))


def _ask(result: ToolResult) -> str | None:
    stderr.print(plain(f"\n{result.question}\n{result.tool} gives: {result.answer}"))
    stderr.print("Type y if that is right, or the right answer. Enter skips: ", end="")
    typed = sys.stdin.readline().strip()
    return result.answer if typed.casefold() == "y" else typed or None
