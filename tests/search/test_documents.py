import json
import unicodedata

import pytest
from scripts import LOST, scripted, write_lines

from tooltriage import Retriever
from tooltriage.core.result import Passage
from tooltriage.tools.ranking import Keywords
from tooltriage.tools.retrieval.index import chunk

FOUND_BY = {
    "Le café ferme à midi.": "cafe",
    "Die Straße ist gesperrt.": "STRASSE",
    "Fergen går til Tromsø.": "tromso",
    "Trains run to Lodz.": "Łódź",
    "我家的猫很可爱。": "猫",
    "退货需要在三十天内办理。": "怎么退货",
    "データベースは毎晩バックアップします。": "ﾊﾞｯｸｱｯﾌﾟ",
    "ガイドブックがあります。": unicodedata.normalize("NFD", "ガイド"),
    "본사는 서울에 있습니다.": "서울 어디",
    "สำนักงานอยู่ที่กรุงเทพ": "กรุงเทพ",
    "ការិយាល័យនៅភ្នំពេញ": "ភ្នំពេញ",
    "Офис находится в Москве.": "Москва",
    "الْمَكْتَبَة مغلقة": "مكتبة",
    "किताबें मेज़ पर हैं।": "किताब",
}


def corpus(tmp_path, texts):
    return write_lines(tmp_path / "corpus.jsonl", [{"text": text} for text in texts])


@pytest.mark.parametrize("cached", [False, True])
def test_other_languages_are_found(tmp_path, cached):
    path = corpus(tmp_path, FOUND_BY)
    for _ in range(1 + cached):
        retriever = Retriever.from_path(path, k=1)
    found = {passage.text: query for query in FOUND_BY.values() for passage in retriever.search(query)}
    assert found == FOUND_BY


def test_a_foreign_name_does_not_count_against_an_english_passage():
    passages = [Passage(text="The ferry Москва"), Passage(text="The ferry Dunlin"), Passage(text="A bus")]
    foreign, english, other = Keywords.build(passages).scores("ferry")
    assert foreign == english > other == 0


def test_chinese_is_cut_between_sentences():
    passages = chunk([Passage(id="a", text="这是真的吗\N{FULLWIDTH QUESTION MARK}" * 300)])
    assert len(passages) > 1
    assert all(passage.text.startswith("这是") for passage in passages)


def test_an_embedder_adds_meaning_and_is_part_of_the_version(tmp_path, topics):
    path = corpus(tmp_path, ["Bicycles go free.", "Dogs stay on a lead."])
    plain, hybrid = Retriever.from_path(path, k=1), Retriever.from_path(path, k=1, embedder=topics)
    assert plain.search("my puppy") == hybrid.search(" ") == []
    assert hybrid.search("my puppy")[0].text == "Dogs stay on a lead."
    assert hybrid.search("bicycle") == plain.search("bicycle")
    assert hybrid.version == f"{plain.version} topics"


def test_the_command_line_searches_by_meaning(tmp_path, cli, embedding_server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", embedding_server.url)
    model = scripted(draft=("?", LOST), read="Wet")
    monkeypatch.setattr("tooltriage.cli.model_options.load_model", lambda *_, **__: model)
    docs = corpus(tmp_path, ["A puppy barks.", "An umbrella helps."])
    done = cli("ask", "Why rain?", "--docs", docs, "--passages", 1, "--embeddings", "openai:topics", "--json")
    assert [source["text"] for source in json.loads(done.out)["sources"]] == ["An umbrella helps."]
