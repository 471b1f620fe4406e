import asyncio
import sqlite3
from dataclasses import replace

import diskcache
import pytest
from chat_server import ask

from tooltriage import ModelError
from tooltriage.models import Message, Request, ScriptedModel
from tooltriage.models.cache import CachedModel


def counting(name="scripted"):
    return ScriptedModel(lambda request, index: (f"sample {index}", 0.5), name=name)


def test_a_cached_reply_is_the_same_and_marked():
    model = counting()
    first, second = (ask(CachedModel(model), logprobs=True, samples=2) for _ in range(2))
    assert second == replace(first, usage=replace(first.usage, cached_calls=2))
    assert len(model.requests) == 1


def test_the_key_holds_the_sample_index_and_the_model():
    model = CachedModel(counting())
    assert [ask(model, first_sample=n).completions[0].text for n in (0, 1)] == ["sample 0", "sample 1"]
    assert ask(CachedModel(counting("other"))).usage.cached_calls == 0


class Trap:
    def __init__(self, canary):
        self.canary = canary

    def __reduce__(self):
        return open, (str(self.canary), "w")


def test_a_pickle_in_the_cache_is_never_loaded(tmp_path):
    model = CachedModel(counting(), tmp_path / "replies")
    ask(model)
    with diskcache.Cache(tmp_path / "replies") as store:
        store[next(iter(store))] = Trap(tmp_path / "canary")
    assert ask(model).usage.cached_calls == 0
    assert not (tmp_path / "canary").exists()


def test_a_damaged_cache_does_not_stop_an_answer(tmp_path):
    (tmp_path / "cache.db").write_text("not a database, though long enough to be read as one")
    with pytest.warns(UserWarning, match="without the reply cache"):
        assert ask(CachedModel(counting(), tmp_path)).completions[0].text == "sample 0"


def test_a_damaged_entry_is_replaced(tmp_path):
    model = CachedModel(counting(), tmp_path)
    ask(model)
    with sqlite3.connect(tmp_path / "cache.db") as database:
        database.execute("UPDATE Cache SET value = '{'")
    assert [ask(model).usage.cached_calls for _ in range(2)] == [0, 1]


def test_a_scripted_model_takes_a_list_or_a_dict():
    listed = ScriptedModel(["one", "two"])
    assert [each.text for each in ask(listed, samples=2).completions] == ["one", "two"]
    with pytest.raises(ModelError, match="no reply to 'Capital of France"):
        ask(listed)
    keyed = ScriptedModel({"Spain": "Madrid", "France": ["Paris", "Lyon"]})
    reply = asyncio.run(keyed.generate(Request((Message("user", "France?"),), samples=3)))
    assert [each.text for each in reply.completions] == ["Paris", "Lyon", "Paris"]


def test_a_schema_or_tools_change_the_key(tmp_path):
    model = CachedModel(counting(), tmp_path)
    ask(model)
    assert ask(model).usage.cached_calls == 1
    assert ask(model, schema={"type": "array"}).usage.cached_calls == 0
    assert ask(model, tools=({"name": "t"},)).usage.cached_calls == 0
