"""The manual's examples, with a scripted model. Those that need an agent run beside its tests."""

import re
import shlex
import shutil
from datetime import date
from pathlib import Path

import openpyxl
import pytest
import typer.main
from scripts import LOST, SURE, calls, scripted, write_lines

import tooltriage
from tooltriage.cli import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a page's Python in a folder like a user's, and gives its variables."""
    model = scripted(
        draft={"Japan": ("Tokyo", SURE), "": ("Oban", LOST)},
        read={"Japan": "NOT FOUND", "": "The Marram Queen"},
        program="print(0)",
        call={"tool_results": "[]", "": calls(("stock", {"product": "kettle"}))},
        respond="14",
    )
    monkeypatch.setattr(tooltriage, "load_model", lambda: model)
    monkeypatch.setattr("tooltriage.models.embeddings.loading.has_local_extra", lambda: False)
    monkeypatch.chdir(tmp_path)
    for folder in ("src/tooltriage/cli/demo_docs", "docs"):
        shutil.copytree(ROOT / "src/tooltriage/cli/demo_docs", folder)

    def run(name):
        variables = {"__name__": "example"}
        for block in blocks(ROOT / name, "python"):
            exec(compile(block, name, "exec"), variables)
        return variables

    return run


def test_the_readme(run, capsys):
    run("README.md")
    printed, (shown,) = capsys.readouterr().out, blocks(ROOT / "README.md", "text")
    assert re.sub(r"[\d.]", "", printed) == re.sub(r"[\d.]", "", shown)


@pytest.mark.parametrize(
    ("page", "claim"),
    [
        ("routing", "result.route == decision.route == 'retrieve' and router.prompts['draft'] == draft"),
        ("programs", "router.decide('Total?', table=[{'n': 1}]).route == 'program'"),
        ("tools", "(result.route, result.answer, result.usage.tool_calls) == ('tool', '14', 1)"),
        ("builtin-tools", "search.price == 0.001"),
        ("need", "router.decide('Is it in stock in Japan?').unsure"),
        ("models", "result.sources"),
        ("judge", "not judge.agree('How many?', '12', '21')"),
        ("servers", "model.name == 'openai:qwen3:8b'"),
        ("search", "passages and index.search('The weather in Oslo?')[0].name == 'get_forecast'"),
    ],
)
def test_a_page_does_what_it_says(run, page, claim):
    assert eval(claim, run(f"docs/{page}.md"))


def test_the_sandbox_page(run, capsys):
    run("docs/sandbox.md")
    assert capsys.readouterr().out.startswith("3.0\nZeroDivisionError")


def test_the_toolbox_page(run, capsys):
    shutil.copytree(ROOT / "examples/toolboxes", "examples/toolboxes")
    run("docs/toolbox.md")
    assert capsys.readouterr().out.endswith("63\n")


def test_the_files_page(run):
    book = openpyxl.Workbook()
    for row in (["day", "sold"], ["03/06/2025", 4]):
        book.active.append(row)
    book.active.title = "June"
    book.save("sales.xlsx")
    found = run("docs/files.md")
    assert found["table"].records() == [{"day": date(2025, 6, 3), "sold": 4}]
    assert found["within_a_tenth"]("95", "100")


def test_the_calibrating_page(run, tmp_path):
    for name in ("dev", "test"):
        outcomes = [
            {
                "id": f"{name}{n}",
                "signals": {"p": n % 2},
                "routes": {"reason": {"score": n % 2}, "retrieve": {"score": 1}},
            }
            for n in range(400)
        ]
        write_lines(tmp_path / f"{name}.jsonl", outcomes)
    found = run("docs/calibrating.md")
    assert found["policy"].certified and found["found"].systems["policy"].tool_calls == 0.5
    assert (tmp_path / "report.html").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_commands_use_flags_that_exist(page):
    for line in re.findall(
        r"^tooltriage (.*)", "".join(blocks(page, "sh")).replace("\\\n", ""), re.MULTILINE
    ):
        command, words = typer.main.get_command(app), shlex.split(line, comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        flags = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
        assert {word.partition("=")[0] for word in words if word.startswith("-")} <= flags, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings], path
