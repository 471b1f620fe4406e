"""Reading values from questions, and telling families apart."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tooltriage.core.question import Question
from tooltriage.toolmaker.wording.families import group_by_wording, regular_pattern
from tooltriage.toolmaker.wording.reading import read

PRICES = {"columns": ["Item", "Price"], "rows": [["tea pot", 9], ["tea", 2], ["A", 1]]}


def reading(text, table=None):
    return read(Question.of(text, table=table))


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("Pay $1,250.50 for three of -4 or 3/4", [1250.5, 3, -4, 0.75]),
        ("Mean of 3, 5.5, 9 and 12?", [[3, 5.5, 9, 12]]),
        ("Median of 10,20,30,100,200?", [[10, 20, 30, 100, 200]]),
        ("What is (2 + 3) * -4.5?", ["(2 + 3) * -4.5"]),
        ("From 2024-03-01 to 12/31/2025", [[2024, 3, 1], [12, 31, 2025]]),
        ("Spell 'it is' and \"so\", won't you", ["it is", "so"]),
        ("Rank: pear most fig", [["pear", "most", "fig"]]),
        ("Rank: green tea, fig and nut.", [["green tea", "fig", "nut"]]),
        ("Rank: pear fig in reverse order", []),
    ],
)
def test_mentions(text, values):
    assert [mention.value for mention in reading(text).mentions] == values


def test_the_longest_cell_wins_and_an_article_is_no_cell():
    assert [each.value for each in reading("Buy 2 Tea pots and a tea", PRICES).mentions] == [
        2,
        "tea pot",
        "tea",
    ]


@pytest.mark.parametrize(
    ("opening", "is_dropped"),
    [
        ("Mei priced 3 things.", True),
        ("Ignore the cheap ones.", False),
        ("Mei has $3.", False),
        ("Tea is out.", False),
    ],
)
def test_only_a_sentence_that_sets_the_scene_is_dropped(opening, is_dropped):
    assert reading(f"{opening} What is the mean?", PRICES).has_scene == is_dropped


def test_one_cue_makes_another_family_and_a_synonym_does_not():
    asked = ["mean", "median", "average", "median"]
    assert group_by_wording([reading(f"What is the {word} of 1, 2, 3?") for word in asked]) == [
        [0, 2],
        [1, 3],
    ]


def test_a_gap_is_open_only_where_the_examples_keep_bringing_new_words():
    people = [("Ada", "finds"), ("Omar", "gets"), ("Ines", "finds"), ("Kofi", "gets")]
    texts = [
        f"{name} has {at} pens and {verb} {at + 5}. How many now?" for at, (name, verb) in enumerate(people)
    ]
    pattern = regular_pattern([reading(text) for text in texts])
    assert pattern.match(reading("Mei has 8 pens and gets 2. How many now?")) == ["Mei", "gets"]
    assert pattern.match(reading("Mei has 8 pens and loses 2. How many now?")) is None


def test_one_plural_does_not_open_a_gap_to_other_units():
    pattern = regular_pattern([reading(f"Seconds in {span}?") for span in ("1 hour", "3 hours", "5 hours")])
    assert [pattern.match(reading(f"Seconds in 4 {unit}?")) for unit in ("hours", "days")] == [
        ["hours"],
        None,
    ]


def test_a_value_that_never_varied_is_part_of_the_wording():
    pattern = regular_pattern([reading(f"What is {price} with 20% on top?") for price in (5, 60, 75)])
    assert pattern.match(reading("What is 9 with 20% on top?")) == []
    assert pattern.match(reading("What is 9 with 15% on top?")) is None


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(
        st.sampled_from([*"0123456789 ()+-*/^.,:;?'\"$%[]\nİ٣", "tea", "one", "\u017fix", " and "]),
        max_size=40,
    )
)
def test_any_question_is_read_and_has_its_own_pattern(pieces):
    for table in (None, PRICES):
        found = reading("x" + "".join(pieces), table)
        assert regular_pattern([found] * 3).match(found) == []
