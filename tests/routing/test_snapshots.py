from dataclasses import replace

import pytest
from scripts import SURE, scripted

from tooltriage import InputError, Router, load_model
from tooltriage.calibration import calibrate
from tooltriage.core.snapshots import same_model
from tooltriage.evaluation import collect
from tooltriage.readers.outcomes import read_outcomes

ROWS = [{"question": f"Who was pope number {number}?"} for number in range(80)]


class Served:
    """A model behind an alias."""

    name, snapshot = "openai:m", "m-2025-05-01"

    def __init__(self):
        self._model = scripted(draft=("Leo", SURE))
        self.abilities = self._model.abilities

    async def generate(self, request):
        return replace(await self._model.generate(request), model=self.snapshot)


def router(model, **options):
    return Router(model, agent=lambda question: "Leo", side_effect_free=True, **options)


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("gpt-4.1", "gpt-4.1-2025-04-14", True),
        ("claude-x-latest", "claude-x-20250219", True),
        ("gpt-4-0613", "gpt-4-0314", False),
        ("gpt-4.1", "gpt-4.1-mini-2025-04-14", False),
        ("qwen3:8b", "qwen3:4b", False),
    ],
)
def test_an_alias_and_its_snapshot_are_one_model(first, second, same):
    assert same_model(first, second) == same_model(second, first) == same


def test_the_first_answer_of_a_new_snapshot_is_already_uncertified(tmp_path):
    model = Served()
    collect(router(model), ROWS, tmp_path / "out")
    live = router(model, policy=calibrate(tmp_path / "out", max_loss=0.1))
    assert live.ask("Who is it?").route == "reason" and live.certified
    model.snapshot = "m-2025-06-01"
    with pytest.warns(UserWarning, match="now answers with m-2025-06-01"):
        result = live.ask("Who is it?")
    assert (result.route, result.certified, live.certified) == ("agent", False, False)


def test_collect_does_not_mix_snapshots(tmp_path):
    model = Served()
    collect(router(model), ROWS, tmp_path / "out", limit=2)
    model.snapshot = "m-2025-06-01"
    with pytest.raises(InputError, match="model has changed"):
        collect(router(model), ROWS, tmp_path / "out")
    assert [each.setup["answered_by"] for each in read_outcomes(tmp_path / "out")] == ["m-2025-05-01"] * 2


def test_the_server_is_stored_without_its_secrets(server, tmp_path):
    url = server.url.replace("://", "://ana:hunter2@") + "?key=hunter3"
    collect(router(load_model("openai:m", base_url=url, api_key="hunter4")), ROWS[:1], tmp_path / "out")
    assert read_outcomes(tmp_path / "out")[0].setup["server"] == server.url
    assert "hunter" not in (tmp_path / "out").read_text()
