import csv
import io
import json
import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from benchmarks import calibration_worlds as worlds
from tooltriage.calibration import calibrate, report
from tooltriage.cli.calibrate import calibrate as calibrate_command
from tooltriage.cli.report import report as report_command
from tooltriage.core.errors import InputError
from tooltriage.decide.policy import Policy
from tooltriage.evaluation.report import to_html
from tooltriage.evaluation.report.exports import curves_csv, rows_csv


def outcome(confidence, draft, helped, **more):
    routes = {
        "reason": {"score": draft, "tool_calls": 0, "tokens": 10},
        "retrieve": {"score": helped, "tool_calls": 1, "tool_calls_by_kind": {"search": 1}, "tokens": 100},
    }
    return {"signals": {"confidence": confidence}, "deciding": {"tokens": 5}, "routes": routes, **more}


FOUR = [
    outcome(0.9, 1, 1),
    outcome(0.8, 0, 1, id="lost"),
    outcome(0.1, 0, 1),
    {"forced_route": "toolbox", "routes": {"toolbox": {"score": 1, "tool_calls": 1, "tokens": 20}}},
]
HALF = Policy(low=0.5, high=0.5)


def run(*arguments):
    app = typer.Typer()
    app.command()(calibrate_command)
    app.command()(report_command)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def write(path, outcomes):
    path.write_text("".join(json.dumps(row) + "\n" for row in outcomes))
    return path


def test_figures_match_a_count_by_hand():
    found = report(FOUR, HALF)
    figures = {name: (s.accuracy, s.tool_calls, s.tokens) for name, s in found.systems.items()}
    assert figures == {
        "policy": (3 / 4, 2 / 4, (15 + 15 + 115 + 20) / 4),
        "random": pytest.approx((2 / 3, 2 / 4, (120 + 20) / 4)),
        "reason": (2 / 4, 1 / 4, (30 + 20) / 4),
        "retrieve": (1, 1, (300 + 20) / 4),
        "oracle": (1, 3 / 4, (210 + 20) / 4),
    }
    assert found.systems["policy"].route_mix == {"reason": 0.5, "retrieve": 0.25, "toolbox": 0.25}
    assert found.systems["policy"].tool_calls_by_kind == {"search": 0.25}
    assert [row.id for row in found.lost] == ["lost"]


def test_a_fixed_policy_pays_nothing_for_deciding():
    systems = report(FOUR, Policy(always="retrieve")).systems
    assert systems["policy"].tokens == systems["retrieve"].tokens


def test_unknown_tokens_stay_unknown():
    systems = report([*FOUR, outcome(0.9, 1, 1, deciding={"tokens": None})], HALF).systems
    assert systems["policy"].tokens is None and systems["retrieve"].tokens == 84


def test_every_curve_point_is_exported():
    lines = list(csv.DictReader(io.StringIO(curves_csv(report(FOUR, HALF)))))
    points = [(p["threshold"], p["accuracy"], p["tokens"]) for p in lines if p["signal"] == "confidence"]
    assert points == [
        ("", "0.5", "16.25"),
        ("0.1", "0.75", "41.25"),
        ("0.8", "1.0", "66.25"),
        ("0.9", "1.0", "91.25"),
    ]


@pytest.mark.parametrize("world", [worlds.informative, worlds.mixed])
def test_the_policy_lies_on_its_own_curve(world):
    found = report(worlds.draw(world, 200, seed=1), calibrate(worlds.draw(world, 600, seed=0), budget=0.5))
    policy = found.systems["policy"]
    assert pytest.approx([policy.accuracy, policy.tool_calls]) in found.curves[0].points[:, 2:4].tolist()


def test_fitted_rows_are_flagged_even_where_ids_are_reused():
    old, new = (worlds.draw(worlds.informative, 100, seed) for seed in (0, 1))
    for first, second in zip(old, new, strict=True):
        second["id"] = first["id"]
    found = report(new + old[:10], calibrate(old, budget=0.5))
    assert [row.fitted for row in found.rows()] == [False] * 100 + [True] * 10
    assert "10 of these 110" in found.warnings[0]


def test_another_setup_voids_the_certificate():
    policy = calibrate([outcome(0.5, 1, 1, setup={"model": "a"})] * 300)
    assert report([outcome(0.1, 1, 1, setup={"model": "a"})], policy).certified
    found = report([outcome(0.1, 1, 1, setup={"model": "b"})], policy)
    assert not found.certified and "another setup (model)" in found.warnings[0]
    assert "Certified" not in " ".join(found.verdict)


def test_a_certificate_for_agreement_is_not_one_for_accuracy():
    policy = calibrate([outcome(0.5, 1, 1, metric="agreement")] * 300)
    assert policy.certified and not report([outcome(0.5, 1, 1)], policy).certified


def test_questions_that_contradict_the_certificate_void_it():
    found = report([outcome(0.5, 0, 1)] * 50, calibrate([outcome(0.5, 1, 1)] * 300))
    assert not found.certified and "clearly loses more" in found.warnings[-1]
    assert "Certified" not in " ".join(found.verdict)


def test_an_exceeded_budget_is_named():
    policy = calibrate([outcome(i / 100, i > 30, 1) for i in range(100)], budget=0.5)
    assert "over its budget of 0.5" in report([outcome(0.001, 0, 1)], policy).warnings[-1]


def test_default_thresholds_are_not_replayed_on_another_scale():
    assert "policy" in report([outcome(0.9, 1, 1)]).systems
    assert "policy" not in report([outcome(90, 1, 1)]).systems


def test_the_verdict_says_when_routing_does_not_pay():
    assert "does not pay" in report([outcome(0.1, 1, 1), outcome(0.9, 1, 0)], HALF).verdict[0]


def test_forced_help_does_not_hide_a_saving():
    forced = {
        "forced_route": "retrieve",
        "routes": {"retrieve": {"score": 1, "tool_calls": 1, "tokens": 100}},
    }
    verdict = report([outcome(0.8, 1, 1), outcome(0.9, 1, 1), forced], HALF).verdict
    assert verdict[0].startswith("Routing saves 67% of tool calls")
    assert "Using reason wherever no route is forced scores as well and costs no more." in verdict


def test_a_route_named_like_a_comparison_keeps_its_own_line():
    systems = report([{"routes": {"reason": {"score": 1}, "oracle": {"score": 0}}}]).systems
    assert (systems["oracle"].accuracy, systems["route:oracle"].accuracy) == (1, 0)


def test_agreement_is_never_called_accuracy(tmp_path):
    rows = [outcome(i / 300, i > 100, 1, metric="agreement", baseline="retrieve") for i in range(300)]
    path, policy, page = write(tmp_path / "o.jsonl", rows), tmp_path / "p.json", tmp_path / "r.html"
    text = run("calibrate", path, "-o", policy).output
    text += run("report", path, "--policy", policy, "-o", page, "--curves", tmp_path / "c.csv").output
    text += page.read_text() + (tmp_path / "c.csv").read_text()
    assert "agreement" in text and "accuracy" not in text.replace(str(tmp_path), "").lower()


def test_users_text_stays_text(tmp_path):
    markup, route = "=1+1 <script>alert(1)</script> {{ 7 * 7 }}", '[red]"><b>\x1b[2J'
    routes = {"reason": {"score": 0, "answer": markup}, route: {"score": 1, "answer": markup}}
    rows = [{"question": markup, "signals": {"confidence": 0.9, markup: 1}, "routes": routes}]
    found = report(rows, HALF)
    page = to_html(found)
    assert "&lt;script&gt;alert(1)&lt;/script&gt; {{ 7 * 7 }}" in page
    assert not any(tag in page for tag in ("<script", "<b>", "src=", "href="))
    assert f"'{markup}" in rows_csv(found) and f"'{markup}" in curves_csv(found)
    printed = run("report", write(tmp_path / "o.jsonl", rows)).output
    assert "[red]" in printed and "\x1b[2J" not in printed


def test_the_commands_print_one_json_document(tmp_path):
    path, policy = (
        write(tmp_path / "o.jsonl", worlds.draw(worlds.informative, 800, seed=0)),
        tmp_path / "p.json",
    )
    fitted = json.loads(run("calibrate", path, "-o", policy, "--max-loss", 0.05, "--json").stdout)
    found = json.loads(run("report", path, "--policy", policy, "--json", "-o", tmp_path / "r.html").stdout)
    assert fitted["certified"] is True
    assert list(found["systems"]) == ["policy", "random", "reason", "retrieve", "oracle"]
    assert found["systems"]["policy"]["accuracy"] > found["systems"]["random"]["accuracy"]


@pytest.mark.parametrize("command", ["calibrate", "report"])
def test_the_outcomes_are_never_overwritten(tmp_path, command):
    path = write(tmp_path / "o.jsonl", FOUR)
    with pytest.raises(InputError, match="overwrite"):
        run(command, path, "-o", path)


def test_the_commands_and_the_policy_import_no_numerical_library():
    source = "import sys, tooltriage.cli.calibrate, tooltriage.cli.report; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True, check=True)
    assert not {"numpy", "sklearn"} & set(loaded.stdout.split())
