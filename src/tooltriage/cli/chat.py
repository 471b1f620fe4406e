"""`tooltriage chat`."""

import sys
from collections import deque
from collections.abc import Iterator
from typing import Annotated

import typer

from tooltriage.cli.options import Instructions, RouterOptions, with_router_options
from tooltriage.cli.output import JsonFlag, plain, print_json, stderr
from tooltriage.cli.tree import print_result
from tooltriage.core.errors import TooltriageError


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
