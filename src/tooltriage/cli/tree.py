"""A result, drawn for the terminal."""

from collections.abc import Iterable

from rich.text import Text
from rich.tree import Tree

from tooltriage.cli.output import plain, stdout
from tooltriage.core.errors import one_line
from tooltriage.core.result import Event, Result
from tooltriage.core.usage import Usage


def print_result(result: Result) -> None:
    tree = Tree(plain(result.question, "bold"), guide_style="dim")
    _add_events(tree, result.trace[:-1])  # The last event is the answer, which follows.
    stdout.print(tree)
    answer = f"({result.letter}) {result.answer}" if result.letter else result.answer
    stdout.print(
        Text.assemble("Answer: ", plain(answer, "bold green"), (" (unsure)" * result.unsure, "yellow"))
    )
    for source in result.sources:
        stdout.print(plain(f"Source: [{source.id}] {one_line(source.with_title, 70)}"))
    route = describe_route(result.route, result.confidence, result.certified)
    stdout.print(plain(f"{route}; {describe_usage(result.usage)}", "dim"))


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


def _add_events(tree: Tree, events: Iterable[Event]) -> None:
    for event in events:
        branch = tree.add(_label(event))
        _add_events(branch, event.children)
        for name in ("output", "error"):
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
