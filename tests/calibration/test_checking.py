import csv
import io
import json
import math

import numpy as np
import openpyxl
import pytest
import typer
from typer.testing import CliRunner

from benchmarks.calibration_checks import simulate, verdicts
from tooltriage import InputError, Policy
from tooltriage.calibration import calibrate, report
from tooltriage.calibration.guarantee import corrected_log_wealth, judged_bound, log_wealth
from tooltriage.cli.calibrate import calibrate as calibrate_command
from tooltriage.cli.report import report as report_command
from tooltriage.evaluation.report import sample_csv, to_html

DELTA = 0.1
ENOUGH = -math.log(DELTA)


def turn(n, *, chance=0.9, right=True, **more):
    draft = {"score": float(chance > 0.5), "judged": chance, "answer": "Café" if right else "Bar"}
    return {
        "question": f"Where is meeting number {n} held?",
        "metric": "agreement",
        "baseline": "agent",
        "setup": {"prompts": {}, "judge": "small"},
        "routes": {"reason": draft, "agent": {"score": 1, "answer": "Café"}},
        **more,
    }


LOG = [turn(n) for n in range(400)]
HARSH = [turn(n, chance=0.9 if n % 5 else 0.2) for n in range(400)]
LENIENT = [turn(n, right=n % 5 > 0) for n in range(400)]


def run(*arguments):
    app = typer.Typer()
    app.command()(calibrate_command)
    app.command()(report_command)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def lines(text):
    return list(csv.reader(io.StringIO(text.removeprefix("\ufeff"))))


def filled(text):
    header, *rows = lines(text)
    return [
        header,
        *(
            [pair, "yes" if ours == theirs else "no", asked, ours, theirs]
            for pair, _, asked, ours, theirs in rows
        ),
    ]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def test_an_unchecked_certificate_says_what_it_covers():
    policy = calibrate(LENIENT)
    assert policy.certified and "covers judged agreement, not accuracy" in policy.fit.summary
    assert "(small)" in policy.fit.summary and policy.fit.summary in report(LENIENT, policy).verdict


def test_checks_correct_the_certificate_in_both_directions():
    assert not calibrate(LENIENT, checked=verdicts(LENIENT, 200)).certified
    assert not calibrate(HARSH).certified
    policy = calibrate(HARSH, checked=verdicts(HARSH, 200))
    assert policy.certified and policy.always == "reason" and "judged agreement" not in policy.fit.summary
    checks = policy.fit.checks
    assert (checks.pairs, checks.agreeing, checks.wrongly_accepted) == (200, 200, 0)
    assert (
        f"rejected {checks.wrongly_rejected} of 200" in policy.fit.summary
        and 25 < checks.wrongly_rejected < 55
    )


def test_verdicts_beyond_the_certifying_rows_can_refute():
    log = LOG[:100]
    agreeing = verdicts(log, 100)
    assert calibrate(log, max_loss=0.1, checked=agreeing).certified
    stricter = {pair: at < 78 for at, pair in enumerate(agreeing)}
    assert not calibrate(log, max_loss=0.1, checked=stricter).certified


def test_a_report_allows_for_a_harsh_judge_but_notices_a_worse_loss():
    policy = calibrate(HARSH, checked=verdicts(HARSH, 200))
    assert report(HARSH, policy).certified
    assert not report([turn(n, chance=0.9 if n % 2 else 0.2) for n in range(400)], policy).certified


def test_people_can_show_that_a_certificate_was_wrong():
    found = report(LENIENT, calibrate(LENIENT), checked=verdicts(LENIENT, 200))
    assert not found.certified and found.judge.policy_minus_baseline.high < -0.1
    assert json.loads(json.dumps(found.to_dict()))["judge"]["checks"]["wrongly_accepted"] > 25


def test_in_simulation_a_lenient_judge_keeps_the_promise_and_a_harsh_one_saves_again():
    def figures(judge, pairs):
        return simulate(judge, pairs, trials=4, n=1000, population_size=3000)

    assert figures("lenient", 0)["promise_broken"] > 0.5
    assert figures("lenient", 500)["promise_broken"] == 0
    assert figures("harsh", 500)["skipped"] > figures("harsh", 0)["skipped"] + 0.15


@pytest.mark.parametrize(("rejects", "accepts"), [(0, 0), (0, 0.5), (0, 1), (0.2, 0), (0.02, 0.5)])
def test_a_loss_at_the_limit_seldom_passes_however_often_people_look(rejects, accepts):
    rng, unit, passed = np.random.default_rng(0), np.arange(2000), []
    for _ in range(150):
        losses = (rng.random(2000) < 0.03) * 1.0
        judged = (rng.random(2000) < np.where(losses, 1 - accepts, rejects)) * 1.0
        bound, errors = judged_bound(judged, unit, DELTA), losses - judged
        looks = [
            corrected_log_wealth(losses[:m], errors[:m], unit[:m], 0.03, bound, 1, 1)
            for m in range(100, 1001, 100)
        ]
        passed.append(max(looks) >= ENOUGH)
    assert np.mean(passed) <= DELTA


def test_a_good_judge_lends_its_many_verdicts_to_a_small_sample():
    losses, unit = (np.arange(50_000) % 50 == 25) * 1.0, np.arange(50_000)
    bound = judged_bound(losses, unit, DELTA)
    assert log_wealth(losses[:800], unit[:800], 0.03) < ENOUGH
    assert corrected_log_wealth(losses[:800], np.zeros(800), unit[:800], 0.03, bound, 1, 1) >= ENOUGH


def test_too_few_checks_say_how_many_more_and_a_longer_sample_keeps_them():
    few = verdicts(LOG, 40)
    policy = calibrate(LOG, checked=few)
    assert not policy.certified and "too few checked questions" in policy.fit.summary
    said = [row[1] for row in lines(sample_csv(report(LOG, checked=few), 60))[1:]]
    assert said == ["yes"] * 40 + [""] * 20
    assert calibrate(LOG[:60], checked=verdicts(LOG[:60], 60)).fit.more_questions_needed > 100


def test_verdicts_on_chosen_pairs_correct_nothing():
    found = report(HARSH)
    for chosen in (found.judge.doubtful, [pair for pair in found.sample(300) if pair.judge_agrees]):
        with pytest.raises(InputError, match="would bias the sample"):
            calibrate(HARSH, checked={pair.id: True for pair in chosen})


def test_verdicts_outlast_a_growing_log_and_a_new_judge_but_fit_no_other_file():
    checked = verdicts(LOG, 200)
    policy = calibrate(HARSH + LENIENT, checked=checked)
    assert policy.certified and "400 outcomes that came after" in policy.fit.summary
    for other in (LOG[::-1], LOG[:300]):
        with pytest.raises(InputError, match="not in these outcomes"):
            calibrate(other, checked=checked)


def test_groups_are_sampled_whole_and_count_once_finished():
    log = [turn(n, group=n // 4) for n in range(400)]
    checked = verdicts(log, 10)
    assert len(checked) == 12
    assert report(log, checked=dict(list(checked.items())[:10])).judge.checks.pairs == 8
    assert not calibrate(log, checked=verdicts(log, 200)).certified  # Fifty groups are too few.


def test_exact_comparisons_need_no_checking():
    exact = {"reason": {"score": 1, "answer": "7"}, "agent": {"score": 1, "answer": "7"}}
    log = [turn(n, chance=0.2) if n % 10 == 0 else turn(n, routes=exact) for n in range(400)]
    assert len(checked := verdicts(log, 300)) == 40
    assert calibrate(log, checked=checked).certified and not calibrate(log).certified
    with pytest.raises(InputError, match="nothing to check"):
        sample_csv(report([turn(0, routes=exact)]))


def test_grades_against_gold_answers_are_checked_on_every_route():
    routes = {name: {"score": 1, "judged": 0.9, "answer": name} for name in ("reason", "retrieve")}
    log = [{"question": f"Q{n}", "gold": ["retrieve"], "routes": routes} for n in range(400)]
    checked = verdicts(log, 400)
    assert calibrate(log).certified and not calibrate(log, checked=checked).certified
    assert calibrate(log, checked=dict.fromkeys(checked, True)).certified


def test_the_page_shows_the_doubtful_first_and_text_stays_text():
    odd = turn(0, chance=0.45, question="<script>x</script>")
    odd["routes"]["reason"]["answer"], odd["routes"]["agent"]["answer"] = "=SUM(A:A)", "3-2"
    found = report([*LOG[:30], turn(30, chance=0.7), odd])
    assert [pair.chance for pair in found.judge.doubtful[:3]] == [0.45, 0.7, 0.9]
    page = to_html(found)
    assert "<script>" not in page and page.index("&lt;script&gt;") < page.index("number 30")
    assert ["'=SUM(A:A)", "'3-2"] in [row[3:] for row in lines(sample_csv(found))]


@pytest.mark.filterwarnings("ignore:.*is not UTF-8")
@pytest.mark.parametrize("saved_as", ["utf-8-sig", "cp1252", "utf-16", "xlsx"])
def test_the_sample_reads_back_as_spreadsheets_save_it(tmp_path, saved_as):
    header, *rows = filled(sample_csv(report(LENIENT), 30))
    for row in rows[20:]:
        row[1] = ""
    rows = [["Note", *map(str.title, header)], *(["a; b,\nc", *row] for row in sorted(rows))]
    path = tmp_path / f"sample.{'xlsx' if saved_as == 'xlsx' else 'csv'}"
    if saved_as == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append([{"yes": True, "no": 0}.get(cell, cell) for cell in row])
        book.save(path)
    else:
        separator = {"cp1252": ";", "utf-16": "\t"}.get(saved_as, ",")
        path.write_bytes(as_csv(rows, delimiter=separator).replace("yes", "Yes ").encode(saved_as))
    assert report(LENIENT, checked=path).judge == report(LENIENT, checked=verdicts(LENIENT, 20)).judge


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pair,agree\n{id},\n", "no verdicts yet"),
        ("pair,agree\n{id},maybe\n", "line 2: agree must be yes or no"),
        ("pair,agree\n{id},yes\n{id},no\n", "both verdicts"),
        ("pair,agree\n,yes\n", "not in these outcomes"),
        ("id,same\n{id},yes\n", "needs the columns"),
    ],
)
def test_a_bad_file_of_verdicts_is_explained(tmp_path, text, message):
    (path := tmp_path / "sample.csv").write_text(text.format(id=next(iter(verdicts(LOG, 1)))))
    with pytest.raises(InputError, match=message):
        report(LOG, checked=path)


def test_the_commands_from_sample_to_certificate(tmp_path):
    log, sample, policy = (tmp_path / name for name in ("log.jsonl", "sample.csv", "policy.json"))
    log.write_text("".join(json.dumps(each) + "\n" for each in HARSH))
    assert "--to-check" in run("report", log).stdout
    run("report", log, "--to-check", sample, "--pairs", 200)
    sample.write_text(work := as_csv(filled(sample.read_text(encoding="utf-8"))), "utf-8", newline="")
    for command in (
        ("report", log, "--to-check", sample),
        ("calibrate", log, "--checked", sample, "-o", sample),
    ):
        with pytest.raises(InputError, match="overwrite"):
            run(*command)
    assert sample.read_bytes() == work.encode()
    found = json.loads(run("calibrate", log, "--checked", sample, "-o", policy, "--json").stdout)
    assert found["certified"] and Policy.load(policy).fit.checks.pairs == found["checks"]["pairs"] == 200
    assert json.loads(policy.read_text())["format"] == 2
    assert "People checked 200" in " ".join(run("report", log, "--checked", sample).stdout.split())
    run("calibrate", log, "-o", policy)
    assert json.loads(policy.read_text())["format"] == 1 and "checks" not in policy.read_text()


@pytest.mark.parametrize(
    ("setup", "certifies"),
    [
        ({"prompts": {}}, False),
        ({"prompts": {}, "collected": {"scoring": "auto, against agent"}}, False),
        ({"prompts": {}, "collected": {"scoring": "mine:grader, against agent"}}, True),
        ({"prompts": {}, "judge": "small"}, True),
        ({}, True),
    ],
)
def test_scores_from_word_overlap_open_but_do_not_certify(setup, certifies):
    log = [turn(n, setup=setup, routes={"reason": {"score": 1}, "agent": {"score": 1}}) for n in range(300)]
    policy = calibrate(log)
    earlier = calibrate([each | {"setup": {}} for each in log]).model_copy(update={"setup": setup})
    found = report(log, earlier)
    assert policy.certified == found.certified == certifies
    for text in (policy.fit.summary, " ".join(found.warnings)):
        assert ("tooltriage rejudge FILE -o NEW_FILE" in text) != certifies
