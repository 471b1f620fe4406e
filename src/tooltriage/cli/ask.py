"""`tooltriage ask`, `decide` and `chat`."""

import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from tooltriage.cli.options import Instructions, RouterOptions, with_router_options
from tooltriage.cli.output import JsonFlag, plain, print_json, stderr, stdout
from tooltriage.cli.reading import TableFiles, with_table_flags
from tooltriage.cli.tree import describe_route, describe_usage, print_result
from tooltriage.core.errors import TooltriageError
from tooltriage.core.question import Question
from tooltriage.readers.options import ReadOptions
from tooltriage.readers.tables import read_tables
from tooltriage.toolmaker.saving import check_answer_file, save_answer

QuestionText = Annotated[str, typer.Argument(help="The question.")]
AnswerFile = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="A new .csv or .xlsx for the answer, or .png or .svg for its chart."),
]
Choices = Annotated[list[str] | None, typer.Option(help="A possible answer. Repeat it for each.")]


@with_table_flags
@with_router_options
def ask(
    question: QuestionText,
    options: RouterOptions,
    reading: ReadOptions,
    table: TableFiles = None,
    choice: Choices = None,
    instructions: Instructions = None,
    output: AnswerFile = None,
    json: JsonFlag = False,
) -> None:
    """Answer a question, and show how."""
    if output:
        check_answer_file(output, table or ())
    extras = _checked(question, table, choice, reading)
    result = options.build().ask(question, instructions=instructions, **extras)
    if json:
        print_json(result.to_dict())
    else:
        print_result(result)
    if output:
        save_answer(result, output)
        stderr.print(plain(f"Wrote {output}."), soft_wrap=True)


@with_table_flags
@with_router_options
def decide(
    question: QuestionText,
    options: RouterOptions,
    reading: ReadOptions,
    table: TableFiles = None,
    choice: Choices = None,
    instructions: Instructions = None,
    json: JsonFlag = False,
) -> None:
    """Say which route a question would take, without taking it."""
    extras = _checked(question, table, choice, reading)
    decision = options.build().decide(question, instructions=instructions, **extras)
    if json:
        print_json(decision.to_dict())
        return
    route = describe_route(decision.route, decision.confidence, decision.certified)
    stdout.print(plain(f"{route}\nWhy: {decision.why}\nCost: {describe_usage(decision.usage)}"))


def _checked(
    text: str, files: list[Path] | None, choices: list[str] | None, reading: ReadOptions
) -> dict[str, Any]:
    """Mistakes in the question show before the model is loaded."""
    question = Question.of(text, choices, tables=read_tables(*files or (), options=reading))
    return {"table": question.table, "choices": question.choices}


@with_router_options
def chat(
    options: RouterOptions,
    instructions: Instructions = None,
    turns: Annotated[int, typer.Option(min=0, help="Earlier questions and answers to keep.")] = 10,
    json: JsonFlag = False,
) -> None:
    """Answer one question a line, each in the light of the earlier ones. /clear forgets them; /exit ends."""
    router = options.build()
    history: deque[dict[str, str]] = deque(maxlen=2 * turns)
    results, failed = [], False
    for line in _lines():
        if line == "/clear":
            history.clear()
            continue
        try:
            result = router.ask(line, history=list(history), instructions=instructions)
        except TooltriageError as error:  # One bad turn must not cost the conversation.
            stderr.print(plain(f"Error: {error}", "red"), soft_wrap=True)
            results.append({"question": line, "error": str(error)})
            failed = True
            continue
        history += [{"role": "user", "content": line}, {"role": "assistant", "content": result.answer}]
        results.append(result.to_dict())
        if not json:
            print_result(result)
    if json:
        print_json({"turns": results})
    if failed:
        raise typer.Exit(1)


def _lines() -> Iterator[str]:
    while True:
        if sys.stdin.isatty():
            stderr.print("> ", end="")
        line = sys.stdin.readline()
        if not line or line.strip() == "/exit":
            return
        if line.strip():
            yield line.strip()
