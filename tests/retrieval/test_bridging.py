import numpy as np
import pytest
from scripts import write_lines

from tooltriage import Retriever

QUESTION = "The captain of the winter ferry from Skerry harbour to the outer islands was born in which town?"
FERRY = "The winter ferry sails from Skerry harbour to the outer islands."
OTHERS = [
    {"id": "summer", "title": "Summer", "text": "A ferry sails from Skerry to the outer islands."},
    {"id": "town", "title": "Oban", "text": "A town of some size."},
    *({"id": f"filler{at}", "text": f"Nothing of note, part {at}."} for at in range(20)),
]


class Indifferent:
    name = "indifferent"

    def embed(self, texts):
        return np.ones((len(texts), 2))


@pytest.fixture(params=[None, Indifferent()], ids=["keywords", "with_embeddings"])
def found(request, tmp_path):
    def search(query, first, *others, k=3):
        corpus = write_lines(tmp_path / "c.jsonl", [{"id": "first", "text": first}, *others, *OTHERS])
        return [each.id for each in Retriever.from_path(corpus, k=k, embedder=request.param).search(query)]

    return search


def test_the_second_passage_is_one_that_the_first_names(found):
    captain = {"id": "ada", "title": "Ada Munro (sailor)", "text": "She was born in Leith, by the harbour."}
    assert found(QUESTION, f"{FERRY} Its captain is Ada Munro.", captain) == ["first", "ada", "summer"]
    assert found(QUESTION, f"{FERRY} Its captain is Ines Roy.", captain) == ["first", "summer", "ada"]


def test_the_second_passage_has_the_words_that_the_first_lacks(found):
    births = {"id": "births", "text": "Each captain was born in Leith, long ago."}
    assert found(QUESTION, FERRY, births, k=2) == ["first", "births"]
    assert found(QUESTION, f"{FERRY} Its captain was born here.", births, k=2) == ["first", "summer"]


def test_a_short_question_keeps_the_two_best_matches(found):
    captain = {"id": "ada", "title": "Ada Munro", "text": "She was born in Leith, by the harbour."}
    short = "Where was the Skerry harbour to outer islands winter ferry's captain born?"
    assert found(short, f"{FERRY} Its captain is Ada Munro.", captain, k=2) == ["first", "summer"]


def test_two_parts_of_one_text_stay_together(tmp_path):
    rows = [
        {"id": "first", "title": "Dunlin", "text": f"{FERRY} Its captain sells tickets."},
        {"id": "more", "title": "Dunlin", "text": "The ferry from Skerry to the outer islands is old."},
        {"id": "tickets", "title": "Tickets", "text": "Free if born by the harbour."},
    ]
    retriever = Retriever.from_path(write_lines(tmp_path / "c.jsonl", [*rows, *OTHERS[1:]]))
    assert [passage.id for passage in retriever.search(QUESTION)] == ["first", "more"]
