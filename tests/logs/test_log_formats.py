import csv
import gzip
import json
import random
from collections import Counter
from pathlib import Path

import pyarrow.parquet
import pytest
from log_exports import FORMS, calls_in, conversation, exported
from scripts import write_lines

from tooltriage.core.errors import InputError
from tooltriage.core.turn import Scope
from tooltriage.logs import records
from tooltriage.logs.turns import open_log

SAMPLES = sorted((Path(__file__).parent / "samples").glob("*.gz"))
DATA = Path(__file__).parents[3] / "shared" / "data"
SEARCH = ("web_search", {"query": "Dune"}, "Frank Herbert wrote it.")
DUNE = conversation("Who wrote Dune?", SEARCH, "Frank Herbert.", "When?", "In 1965.")
ORDER = conversation("Où est ma commande ?", ("find_order", {"n": 7}, "Error: busy"), "Désolé.")
BOTH = (2, 3, 5, 2)


def counts(found):
    return found.conversations, found.turns, found.model_calls, found.tool_calls


def sample(name):
    return next(path for path in SAMPLES if path.name == f"{name}.jsonl.gz")


def runs_of(name):
    if not (DATA / name).exists():
        pytest.skip("needs the public data")
    return [json.loads(line) for path in sorted((DATA / name).glob("*.jsonl")) for line in path.open("rb")]


@pytest.mark.parametrize("path", [each for each in SAMPLES if "bare" not in each.name], ids=lambda p: p.name)
def test_what_real_instrumentations_write(path, analyzed):
    found = analyzed(path)
    # Langfuse leaves out previous_response_id, so only a session could join these turns.
    assert counts(found) == (1 + (path == sample("langfuse_responses")), 2, 5, 3)
    assert (found.failures, found.repeats, found.prompt_tokens, found.completion_tokens) == (1, 1, 500, 50)
    if path not in (sample("otel_chat"), sample("otel_console")):  # These record neither tools nor caching.
        assert (found.unused_tools, found.cached_tokens) == (["cancel_order"], 200)
        assert found.cost == pytest.approx(0.00171 if "messages" in path.name else 0.0015)
    with open_log([path]) as log:
        questions = {turn.answer: turn.opening.turn(Scope()).question for turn in log.turns()}
    assert {answer: (each.text, each.instructions) for answer, each in questions.items()} == {
        "Frank Herbert.": ("Who wrote Dune?", "Be brief."),
        "It has shipped.": ("Where is order 7?", "Be brief."),
    }


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("otel", "CAPTURE_MESSAGE_CONTENT=SPAN_ONLY"),
        ("openinference", "OPENINFERENCE_HIDE_"),
        ("langsmith", "LANGSMITH_HIDE_INPUTS"),
        ("litellm", "turn_off_message_logging"),
    ],
)
def test_a_log_without_content_says_how_to_record_it(name, setting, analyzed):
    with pytest.raises(InputError, match=f"5 model call.*without the text.*{setting}"):
        analyzed(sample(f"{name}_bare"))


def test_calls_that_two_tools_logged_count_once(analyzed):
    found = analyzed(*map(sample, ("raw_chat", "otel_chat", "openinference_chat", "litellm_chat")))
    assert (counts(found), found.tokens, found.left_out["duplicates"]) == ((1, 2, 5, 3), 550, 15)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("tau_airline", (200, 1341, 2454, 1164, 73, 32)), ("agentdojo", (288, 288, 1193, 1110, 2, 23))],
)
def test_exact_counts_on_public_runs(name, expected, analyzed):
    runs = runs_of(name)
    found = analyzed(runs)
    assert (*counts(found), found.failures, found.repeats) == expected
    called = Counter(tool for run in runs for each in run["messages"] for _, tool, _ in calls_in(each))
    assert {tool: figures.calls for tool, figures in found.tools.items() if figures.calls} == called


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ["invented", "tau_airline", "agentdojo"])
def test_each_format_gives_the_same_counts(name, form, analyzed):
    """Runs of one task start alike and reuse ids, and their records come in any order."""
    runs = [DUNE, ORDER, DUNE] if name == "invented" else runs_of(name)
    if name != "invented":
        runs = [run for run in runs if run["id"].endswith(("banking-user_task_3", "-3-0", "-3-1"))]
    lines = exported(runs, form)
    random.Random(0).shuffle(lines)
    plain, found = analyzed(runs), analyzed(lines)
    assert counts(found) == counts(plain) and found.conversations == len(runs) > 1
    assert (found.failures, found.repeats) == (plain.failures, plain.repeats)
    assert found.unused_tools == plain.unused_tools


def test_tables_and_folders(tmp_path, analyzed):
    (folder := tmp_path / "export" / "day=1").mkdir(parents=True)
    pyarrow.parquet.write_table(
        pyarrow.Table.from_pylist(exported([DUNE], "langsmith")), folder / "a.parquet"
    )
    rows = [row | {"id": f"b{row['id']}"} for row in exported([ORDER], "langfuse")]
    with gzip.open(folder / "b.csv.gz", "wt", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(rows)
    found = analyzed(tmp_path / "export")
    assert (counts(found), found.formats) == (BOTH, ["LangSmith", "Langfuse"])


@pytest.mark.parametrize(
    "saved",
    [
        lambda runs: json.dumps(runs, indent=2).encode(),
        lambda runs: json.dumps({"data": exported(runs, "langfuse")}).encode(),
        lambda runs: "\r\n\r\n".join(json.dumps(run, ensure_ascii=False) for run in runs).encode("utf-16"),
        lambda runs: b"".join(gzip.compress(json.dumps(run).encode() + b"\n") for run in runs),
    ],
    ids=["indented list", "page of an API", "UTF-16", "joined archives"],
)
def test_files_as_people_save_them(saved, tmp_path, analyzed, monkeypatch):
    monkeypatch.setattr(records, "_BLOCK", 50)
    (path := tmp_path / "log").write_bytes(saved([DUNE, ORDER]))
    assert counts(analyzed(path)) == BOTH


@pytest.mark.parametrize("prompt", [623, 623.0, "623"])
def test_counts_of_tokens_in_any_spelling(prompt, analyzed):
    found = analyzed([DUNE | {"usage": {"prompt_tokens": prompt, "completion_tokens": 9}}])
    assert (found.tokens, found.estimated_calls) == (632, 0)


def test_bad_lines_are_named_and_skipped(tmp_path, analyzed):
    lines = [json.dumps(DUNE)[:90], json.dumps(DUNE), "INFO started", '{"level": "info"}', json.dumps(ORDER)]
    (path := tmp_path / "log.jsonl").write_text("\n".join([*lines, json.dumps(ORDER)[:40]]))
    with pytest.warns(UserWarning) as warned:
        found = analyzed(path)
    assert (counts(found), found.left_out["bad_records"]) == (BOTH, 4)
    places = [str(each.message).partition(": ")[0] for each in warned]
    assert places == [f"Skipped {path}, line {number}" for number in (1, 3, 4, 6)]


def test_an_archive_that_breaks_off_keeps_its_start(tmp_path, analyzed):
    whole = write_lines(tmp_path / "log", [DUNE, ORDER]).read_bytes()
    (path := tmp_path / "log.gz").write_bytes(gzip.compress(whole)[:-4])
    with pytest.warns(UserWarning, match="cut off"):
        assert counts(analyzed(path)) == BOTH


def test_a_record_over_the_limit_is_skipped(analyzed, monkeypatch):
    monkeypatch.setattr(records, "_BLOCK", 100)
    monkeypatch.setattr(records, "LONGEST_RECORD", 2000)
    with pytest.warns(UserWarning, match="line 2: a record over the limit"):
        assert counts(analyzed([DUNE, conversation("x" * 9000, "y"), ORDER])) == BOTH


def test_a_conversation_logged_after_each_turn_is_one(analyzed):
    found = analyzed([DUNE | {"messages": DUNE["messages"][:4]}, ORDER, DUNE])
    assert counts(found) == BOTH


def test_overlapping_files_count_once_but_equal_conversations_count_twice(analyzed):
    hello = conversation("Hello", "Hi!")
    assert counts(analyzed([hello, hello, DUNE], [hello, DUNE])) == (3, 4, 5, 1)


def test_requests_are_joined_though_the_agent_trims_them(analyzed):
    lines = exported([DUNE], "chat")
    for number, line in enumerate(lines):
        said = line["request"]["messages"]
        line["request"]["messages"] = [{"role": "system", "content": f"It is 9:0{number}."}, *said[-2:]]
    assert counts(analyzed(lines)) == (1, 2, 3, 1)


def test_a_failed_request_and_its_retry_are_one_call(analyzed):
    first, *rest = exported([DUNE], "chat")
    found = analyzed([first | {"response": {"error": {"message": "Overloaded"}}}, first, *rest])
    assert (counts(found), found.left_out["failed_requests"]) == ((1, 2, 3, 1), 1)


def test_a_session_groups_turns_that_share_no_text(analyzed):
    assert counts(analyzed([run | {"session_id": "cut \ud83d"} for run in (DUNE, ORDER)])) == (1, 3, 5, 2)


def test_a_folder_includes_rotated_logs(tmp_path, analyzed):
    for name, line in zip(("a.log.1", "a.log-20251001", "a.log"), exported([DUNE], "chat"), strict=True):
        write_lines(tmp_path / name, [line])
    write_lines(tmp_path / "a.logic", [ORDER])
    assert counts(analyzed(tmp_path)) == (1, 2, 3, 1)


@pytest.mark.parametrize(
    "refusal",
    [{"response": {"status_code": 429, "body": "Slow down"}}, {"status": "502", "response": "<p>Down</p>"}],
)
def test_an_error_page_is_no_answer(refusal, analyzed):
    lines = exported([DUNE], "chat")
    found = analyzed([lines[0] | refusal, *lines])
    assert (counts(found), found.left_out["failed_requests"]) == ((1, 2, 3, 1), 1)


def test_a_usage_of_zero_is_unknown_and_the_model_may_stand_beside_the_request(analyzed):
    usage = {"prompt_tokens": 0, "completion_tokens": 0}
    line = {
        "request": {"messages": DUNE["messages"][:1]},
        "response": "He.",
        "model": "gpt-4o",
        "usage": usage,
    }
    found = analyzed([line])
    assert found.estimated_calls == 1 and found.cost > 0


def test_two_loggers_that_share_no_id(analyzed):
    hello = conversation("Hello", "Hi!")
    raw, traced = (exported([DUNE, hello, hello], form) for form in ("chat", "langfuse"))
    traced = [row | {"trace_id": f"trace {row['id']}"} for row in traced]
    assert counts(analyzed(raw, traced, traced)) == (3, 4, 5, 1)
    next_day = [line | {"timestamp": line["response"]["created"] + 86400} for line in raw]
    assert analyzed(next_day, traced).model_calls == 10


def test_a_turn_goes_on_from_its_last_attempt(tmp_path):
    """The first attempt timed out, and each request is also logged as it is sent."""
    lost = exported([conversation("Who?", SEARCH, "He.")], "chat")[1]
    lines = exported([conversation("Who?", SEARCH, ("refund", {}, "ok"), "Done.")], "chat")
    lost["response"] |= {"id": "lost", "created": lost["response"]["created"] - 1}
    sent = [{"request": line["request"]} for line in lines]
    with open_log([write_lines(tmp_path / "log", [*sent, lost, *lines])]) as log:
        turns = [(turn.done.called, turn.answer) for turn in log.turns() if turn.opening]
    assert turns == [(("web_search", "refund"), "Done.")]


@pytest.mark.parametrize(
    ("call", "role", "result", "name"),
    [
        (
            {"type": "tool-call", "toolCallId": "1", "toolName": "refund", "input": {}},
            "tool",
            {"type": "tool-result", "toolCallId": "1", "output": {"type": "text", "value": "ok"}},
            "refund",
        ),
        (
            {"toolUse": {"toolUseId": "1", "name": "refund"}},
            "user",
            {"toolResult": {"toolUseId": "1"}},
            "refund",
        ),
        ({"functionCall": {"name": "refund"}}, "user", {"functionResponse": {"name": "refund"}}, "refund"),
        ({"type": "unheard-of"}, "tool", "ok", "(unnamed)"),
    ],
)
def test_an_action_is_seen_however_its_call_is_spelt(call, role, result, name, analyzed):
    said = [
        ("user", {"text": "Refund 7"}),
        ("assistant", call),
        (role, result),
        ("assistant", {"text": "Done."}),
    ]
    found = analyzed([{"messages": [{"role": role, "content": [part]} for role, part in said]}])
    assert (counts(found), found.tools[name].kind) == ((1, 1, 2, 1), "may act")


def test_a_reply_that_was_logged_without_its_calls(analyzed):
    lines = exported([DUNE], "chat")
    lines[1]["request"]["messages"][1] = DUNE["messages"][1] | {"content": "Let me look."}
    lines[0]["response"] = "Let me look."
    found = analyzed(lines[:2])
    assert (counts(found), found.tools["web_search"].calls) == ((1, 1, 2, 1), 1)


def test_trimmed_requests_find_their_own_conversation_though_ids_are_reused(tmp_path):
    runs = [
        conversation(f"Do {name}", (name, {}, f"{name} ran"), "Done.", "And?", f"That was {name}.")
        for name in ("refund", "web_search")
    ]
    lines = exported(runs, "chat")
    for line in lines:
        said = line["request"]["messages"]
        line["request"]["messages"] = said[-2:] if said[-1]["role"] == "tool" else said[-3:]
        if said[-1]["role"] == "tool":
            line["response"]["usage"] = {"prompt_tokens": len(said[-1]["content"]), "completion_tokens": 0}
    with open_log([write_lines(tmp_path / "log", lines)]) as log:
        turns = list(log.turns())
    found = {(a.done.called, a.steps[1].tokens.prompt, b.answer) for a, b in (turns[:2], turns[2:])}
    assert found == {(("refund",), 10, "That was refund."), (("web_search",), 14, "That was web_search.")}
