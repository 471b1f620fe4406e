import pytest
from scripts import LOST, scripted, write_lines

from tooltriage import InputError, Retriever, Router
from tooltriage.core.errors import ContextWindowError
from tooltriage.core.result import Passage
from tooltriage.tools.retrieval import index


@pytest.fixture
def docs(tmp_path):
    folder = tmp_path / "docs"
    (folder / "sub").mkdir(parents=True)
    (folder / "rules.md").write_text(
        "# Ferry\n## Dogs\nOn a lead.\n```\n# not a heading\n```\n## Bicycles\nFree.\n"
    )
    (folder / "sub" / "fleet.txt").write_text("The Dunlin sails in winter.")
    (folder / ".secret.txt").write_text("The password is swordfish.")
    return folder


def test_a_folder_is_searched_by_stem_and_heading(docs):
    retriever = Retriever.from_path(docs)
    assert retriever.search("bicycle") == [Passage(id="rules.md#2", title="Ferry / Bicycles", text="Free.")]
    assert "# not a heading" in retriever.search("dog")[0].text
    assert retriever.search("who is sailing?")[0].id == "sub/fleet.txt"
    assert retriever.search("password") == retriever.search("the of?") == []


def test_a_corpus_keeps_its_ids_and_may_be_smaller_than_k(tmp_path):
    corpus = write_lines(
        tmp_path / "c.jsonl", [{"id": 7, "title": "Tern", "text": "A bird."}, {"text": "A fish."}]
    )
    assert [passage.id for passage in Retriever.from_path(corpus, k=9).search("tern bird fish")] == [
        "7",
        "c.jsonl:2",
    ]


def test_acronyms_and_scripts_without_spaces_are_found(tmp_path):
    texts = ["The HR desk is upstairs.", "The IT desk is downstairs.", "会社の本社は東京にあります。"]
    retriever = Retriever.from_path(write_lines(tmp_path / "c.jsonl", [{"text": text} for text in texts]))
    assert [retriever.search(query)[0].text for query in ("Where is the IT desk?", "本社はどこ")] == texts[1:]


def test_the_index_is_cached_until_a_document_changes(docs, monkeypatch):
    first = Retriever.from_path(docs)
    with monkeypatch.context() as patch:
        patch.setattr(index.Index, "build", lambda passages: pytest.fail("built again"))
        assert Retriever.from_path(docs).search("winter") == first.search("winter")
    (docs / "sub" / "fleet.txt").write_text("The Dunlin sails in summer.")
    changed = Retriever.from_path(docs)
    assert changed.version != first.version
    assert changed.search("summer")


def test_a_damaged_index_is_built_again(docs, tmp_path):
    Retriever.from_path(docs)
    for file in list((tmp_path / "cache" / "indexes").glob("*/**/*.*")):
        file.write_bytes(b"")
        assert Retriever.from_path(docs).search("winter")


def test_files_of_other_kinds_are_named(docs):
    (docs / "map.png").write_bytes(b"\x89PNG")
    with pytest.warns(UserWarning, match="map.png"):
        Retriever.from_path(docs)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", b" ", "no text"),
        ("a.jsonl", b'{"text": "x"}\n\x81', "a.jsonl, line 2: not UTF-8"),
        ("a.jsonl", b'{"text": "x"}\n{"body": "y"}', 'line 2: a passage needs a "text"'),
        ("a.png", b"", "There are no"),
    ],
)
def test_bad_documents_are_named(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        Retriever.from_path(tmp_path / name)


@pytest.mark.parametrize("joiner", [". ", " ", "\n"])
def test_chunks_are_bounded_and_lose_no_word(joiner):
    words = [f"word{number}" for number in range(2000)]
    passages = index.chunk([Passage(id="long", text=joiner.join(words))])
    assert max(len(passage.text) for passage in passages) <= index.CHUNK_CHARACTERS
    assert {word.strip(".") for passage in passages for word in passage.text.split()} == set(words)
    assert len({passage.id for passage in passages}) == len(passages)


def test_any_function_can_retrieve():
    async def search(query):
        return iter([query, {"text": "b", "id": 2}, "c"])

    assert [passage.text for passage in Retriever(search).search("a")] == ["a", "b"]
    with pytest.raises(InputError, match="must return strings"):
        Retriever(lambda query: [3]).search("a")


def test_long_passages_are_cut_to_fit_and_the_question_is_not():
    def read(asked):
        return ContextWindowError("too long") if len(asked) > 1000 else "Porto"

    question = "Where, " + "oh " * 100 + "where is it?"
    model = scripted(draft=("Oban", LOST), read=read)
    result = Router(model, retriever=lambda query: ["Porto " * 5000, "short"]).ask(question)
    assert result.answer == "Porto"
    assert model.requests[-1].messages[-1].content.endswith(f"[2] short\n\nQuestion: {question}")
    assert "cut to" in result.notes[0]
