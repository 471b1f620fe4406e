"""`tooltriage toolbox`: looking after made tools."""

import json as json_module
from pathlib import Path
from typing import Annotated, Any

import typer

from tooltriage.cli.output import JsonFlag, plain, print_json, print_table, stderr, stdout
from tooltriage.cli.reading import TableFiles, with_table_flags
from tooltriage.cli.toolbox_make import add, make
from tooltriage.core.errors import InputError, one_line
from tooltriage.readers.options import ReadOptions
from tooltriage.readers.tables import read_tables
from tooltriage.toolmaker import Toolbox
from tooltriage.toolmaker.accounts import ToolboxReport
from tooltriage.toolmaker.signature import Parameter, signature

app = typer.Typer(help="Make tools from examples, and look after them.", no_args_is_help=True)
app.command()(make)
app.command()(add)

Folder = Annotated[Path, typer.Option("--toolbox", help="The toolbox's folder.")]
Name = Annotated[str, typer.Argument(help="A tool's name.")]


def open_toolbox(folder: Path, *, learn: bool = False) -> Toolbox:
    """Only learning starts from nothing. Otherwise a missing folder is a mistyped one."""
    if not learn and not folder.expanduser().exists():
        raise InputError(f"There is no toolbox at {folder}. Make one with: tooltriage toolbox make")
    return Toolbox(folder, learn=learn)


def print_toolbox(report: ToolboxReport) -> None:
    print_table(report.cells(), text_columns=3)
    stdout.print(report.in_words())


@app.command("list")
def list_tools(
    folder: Folder,
    archived: Annotated[bool, typer.Option("--archived", help="Include archived tools.")] = False,
    json: JsonFlag = False,
) -> None:
    """List the tools, with their use and their cost."""
    report = open_toolbox(folder).report(archived=archived)
    if json:
        print_json(report.to_dict())
    else:
        print_toolbox(report)


@app.command()
def show(name: Name, folder: Folder, json: JsonFlag = False) -> None:
    """Show a tool's source and its cases."""
    tool = open_toolbox(folder)._shelf.folder.tool(name)
    record = tool.record
    if json:
        print_json({**record.model_dump(), "verified_by": record.verified_by, "source": tool.source})
        return
    stdout.print(plain(tool.source), soft_wrap=True)
    stdout.print(plain(f"{record.origin.capitalize()} by {record.maker}; verified by {record.verified_by}:"))
    for case in record.cases:
        stdout.print(plain(f"  {one_line(case.question, 160)} -> {one_line(case.answers[0], 60)}"))
    if record.wording_only:
        near = one_line(record.wording_only, 160)
        stdout.print(
            plain(f"Used for these wordings only, as the model took {near!r} for its own.", "yellow")
        )
    if record.quarantined:
        stdout.print(plain(f"Quarantined: {record.quarantined}.", "yellow"))


@app.command(context_settings={"ignore_unknown_options": True})  # A negative number is no option.
@with_table_flags
def call(
    name: Name,
    folder: Folder,
    reading: ReadOptions,
    arguments: Annotated[
        list[str] | None, typer.Argument(help="Values in order, or NAME=VALUE; each is JSON or plain text.")
    ] = None,
    table: TableFiles = None,
    json: JsonFlag = False,
) -> None:
    """Run a tool in the sandbox."""
    toolbox = open_toolbox(folder)
    wanted = signature(toolbox._shelf.folder.tool(name).function).parameters
    values: list[Any] = []
    named: dict[str, Any] = {}
    for argument in arguments or ():
        key, is_named, text = argument.partition("=")
        if is_named and key.isidentifier():
            named[key] = _value(text, wanted.get(key))
        else:
            values.append(_value(argument, dict(enumerate(wanted.values())).get(len(values))))
    result = toolbox.call(name, *values, tables=read_tables(*table or (), options=reading), **named)
    if json:
        print_json({"tool": name, "value": json_module.loads(json_module.dumps(result, default=str))})
    else:
        stdout.print(plain(str(result)), soft_wrap=True)


def _value(text: str, parameter: Parameter | None) -> Any:
    if parameter and parameter.type == "str" and not parameter.is_list:
        return text
    try:
        return json_module.loads(text)
    except (ValueError, RecursionError):
        if parameter and (parameter.is_number or parameter.is_list):
            kind = "list" if parameter.is_list else "number"
            raise InputError(f"{one_line(text, 60)!r} is not JSON for a {kind}.") from None
        return text


@app.command()
def verify(
    folder: Folder,
    name: Annotated[str | None, typer.Argument(help="One tool. Default: all.")] = None,
    json: JsonFlag = False,
) -> None:
    """Run tools on their cases. Passing accepts an edit and lifts a quarantine; failing imposes one."""
    faults = open_toolbox(folder).verify(name)
    if json:
        print_json(
            {"tools": [{"name": each, "ok": not fault, "fault": fault} for each, fault in faults.items()]}
        )
    else:
        for each, fault in faults.items():
            stdout.print(plain(f"{each}: quarantined, as {fault}." if fault else f"{each}: passed."))
    if any(faults.values()):
        raise typer.Exit(1)


@app.command()
def remove(name: Name, folder: Folder, json: JsonFlag = False) -> None:
    """Move a tool to the archive."""
    open_toolbox(folder).remove(name)
    _say("archived", [name], json)


@app.command()
def restore(name: Name, folder: Folder, json: JsonFlag = False) -> None:
    """Bring a tool back from the archive."""
    open_toolbox(folder).restore(name)
    _say("restored", [name], json)


@app.command()
def trim(
    folder: Folder,
    min_uses: Annotated[
        int | None, typer.Option(min=0, help="Default: the logarithm of all runs since a tool was made.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Archive rarely used tools, but none that you have added or reviewed."""
    _say("archived", open_toolbox(folder).trim(min_uses), json)


@app.command()
def export(
    folder: Folder,
    output: Annotated[Path, typer.Option("--output", "-o", help="A new folder, named like a module.")],
    json: JsonFlag = False,
) -> None:
    """Write the tools as a Python package, with tests and JSON schemas."""
    _say("exported", open_toolbox(folder).export(output), json)
    stderr.print("Read the code before you import it: there it runs outside the sandbox.")


def _say(what: str, names: list[str], json: bool) -> None:
    if json:
        print_json({what: names})
    else:
        stdout.print(plain(f"{what.capitalize()} {', '.join(names) or 'nothing'}."))
