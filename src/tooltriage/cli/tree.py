"""A result, drawn for the terminal."""

from collections.abc import Iterable

from rich.text import Text
from rich.tree import Tree

from tooltriage.cli.output import plain, print_table, stdout
from tooltriage.core.errors import one_line
from tooltriage.core.result import Event, Result
from tooltriage.core.table import Table
from tooltriage.core.usage import Usage
from tooltriage.toolmaker.saving import chart_series

_ROWS_SHOWN = 50
_BAR_WIDTH = 30


def print_result(result: Result) -> None:
    tree = Tree(plain(result.question, "bold"), guide_style="dim")
    _add_events(
        tree, result.trace[:-1], outputs=not result.table
    )  # The last event is the answer, which follows.
    stdout.print(tree)
    answer = f"({result.letter}) {result.answer}" if result.letter else result.answer
    answer = _count(result.table.height, "row") if result.table else answer
    stdout.print(
        Text.assemble("Answer: ", plain(answer, "bold green"), (" (unsure)" * result.unsure, "yellow"))
    )
    if result.table:
        _print_answer(result.table, with_bars=bool(result.chart))
    for source in result.sources:
        stdout.print(plain(f"Source: [{source.id}] {one_line(source.with_title, 70)}"))
    route = describe_route(result.route, result.confidence, result.certified)
    stdout.print(plain(f"{route}; {describe_usage(result.usage)}", "dim"))


def _print_answer(table: Table, *, with_bars: bool) -> None:
    shown = map(table.row, range(min(table.height, _ROWS_SHOWN)))
    lines = [
        [one_line(str(cell), 200) if cell not in (None, "") else "" for cell in row]
        for row in (table.columns, *shown)
    ]
    texts = next(
        (at for at, each in enumerate(table.data) if each.type_name in ("int", "float")), len(table.data)
    )
    print_table([[plain(name).plain for name in lines[0]], *lines[1:]], text_columns=texts)
    labels, series = chart_series(table) if with_bars else ([], {})
    for name, values in series.items():
        largest = max((abs(each) for each in values if each == each), default=0) or 1
        bars = (
            ("█" if each > 0 else "░") * round(_BAR_WIDTH * abs(each) / largest) if each == each else ""
            for each in values
        )
        rows = zip(labels[:_ROWS_SHOWN], bars, strict=False)
        print_table([["", plain(name).plain], *rows], text_columns=2)
    if table.height > _ROWS_SHOWN:
        stdout.print(f"... and {table.height - _ROWS_SHOWN:,} more rows. --json and -o give them all.")


def describe_route(route: str, confidence: float | None, certified: bool) -> str:
    measured = "no confidence measured" if confidence is None else f"confidence {confidence:.2f}"
    return f"Route: {route}, {measured}{', certified policy' * certified}"


def describe_usage(usage: Usage) -> str:
    parts = [
        _count(usage.model_calls, "model call")
        + (f" ({usage.cached_calls:,} cached)" if usage.cached_calls else ""),
        _count(usage.tool_calls, "tool call"),
        "tokens not reported" if usage.tokens is None else _count(usage.tokens, "token"),
        f"{usage.seconds:.1f} s",
    ]
    return ", ".join([*parts, f"cost {usage.cost:.4g}"] if usage.cost else parts)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _add_events(tree: Tree, events: Iterable[Event], *, outputs: bool = True) -> None:
    for event in events:
        branch = tree.add(_label(event))
        _add_events(branch, event.children)
        for name in ("output", "error") if outputs else ("error",):
            if name in event.data:
                branch.add(
                    Text.assemble(
                        (f"{name}: ", "cyan"),
                        plain(
                            one_line(event.data[name])
                            if event.kind == "tool" and event.data[name]
                            else str(event.data[name])
                        ),
                    )
                )


def _label(event: Event) -> Text:
    if event.kind == "question":
        return plain(event.text, "bold")
    text = f"{event.data['route']}, as {event.text}" if event.kind == "decide" else event.text
    if event.data.get("unsure"):
        text += " (unsure)"
    separator = "\n" if "\n" in text else " "
    return Text.assemble(
        (f"{event.kind}:{separator}", "yellow" if event.kind == "note" else "cyan"), plain(text)
    )
