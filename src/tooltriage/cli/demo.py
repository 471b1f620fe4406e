"""`tooltriage demo`."""

from dataclasses import replace
from pathlib import Path

from tooltriage.cli.options import RouterOptions, with_router_options
from tooltriage.cli.output import JsonFlag, plain, print_json, stderr, stdout
from tooltriage.cli.tree import print_result

_DOCS = Path(__file__).with_name("demo_docs")
_TOUR = {
    "Common knowledge": "What is the capital of Japan?",
    "Only the documents know": "What is the flagship of Skerrow Ferries called?",
    "Both": "What is the official language of the city where Skerrow Ferries has its head office?",
    "Computing": "What is 48271 * 9973 - 1205?",
}


@with_router_options
def demo(options: RouterOptions, json: JsonFlag = False) -> None:
    """Answer a few questions over a small built-in corpus, and show the route of each."""
    stderr.print(plain(f"Loading {options.model}. The first run downloads it.", "dim"))
    router = replace(options, docs=options.docs or _DOCS).build()
    if json:
        print_json({"results": [router.ask(question).to_dict() for question in _TOUR.values()]})
        return
    for title, question in _TOUR.items():
        stdout.rule(title, align="left")
        print_result(router.ask(question))
