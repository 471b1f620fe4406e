"""`tooltriage demo`."""

import tempfile
from dataclasses import replace
from pathlib import Path

from tooltriage.cli.options import RouterOptions, with_router_options
from tooltriage.cli.output import JsonFlag, plain, print_json, stderr, stdout
from tooltriage.cli.toolbox_make import print_made
from tooltriage.cli.tree import print_result
from tooltriage.toolmaker import Toolbox

_DOCS = Path(__file__).with_name("demo_docs")
_TOUR = {
    "Common knowledge": "What is the capital of Japan?",
    "Only the documents know": "What is the flagship of Skerrow Ferries called?",
    "Both": "What is the official language of the city where Skerrow Ferries has its head office?",
    "Computing": "What is 48271 * 9973 - 1205?",
    "Reusing a tool": "What is the remainder when 918273645 is divided by 787?",
}
_EXAMPLES = [
    {"question": f"What is the remainder when {number} is divided by {divisor}?", "answer": number % divisor}
    for number, divisor in [(1234, 17), (905, 23), (76, 9), (40001, 360)]
]


@with_router_options
def demo(options: RouterOptions, json: JsonFlag = False) -> None:
    """Make a tool, answer a few questions over a small built-in corpus, and show the route of each."""
    stderr.print(plain(f"Loading {options.model}. The first run downloads it.", "dim"))
    with tempfile.TemporaryDirectory() as folder:
        router = replace(options, docs=options.docs or _DOCS, toolbox=Path(folder)).build()
        made = Toolbox(folder).make(_EXAMPLES, router._model)
        if json:
            results = [router.ask(question).to_dict() for question in _TOUR.values()]
            print_json({"toolbox": made.to_dict(), "results": results})
            return
        stdout.rule(f"Making a tool from {len(_EXAMPLES)} examples", align="left")
        for source in Path(folder).glob("*.py"):
            stdout.print(plain(source.read_text(encoding="utf-8")))
        print_made(made)
        for title, question in _TOUR.items():
            stdout.rule(title, align="left")
            print_result(router.ask(question))
