"""Whether a draft is fit to show in place of the agent's answer."""

import re
from functools import lru_cache

from tooltriage.agents.meaning import numbers_in, sentences
from tooltriage.core.refusals import is_refusal
from tooltriage.decide.draft import Draft
from tooltriage.tools.awareness.wording import rule, up_to
from tooltriage.tools.excerpts import terms

_NO_ANSWER = rule(
    rf"(?:no|not have|n't have|without|lack) {up_to(2)}(?:access|real-time)",
    r"as an ai|(?:knowledge|training) cut-?off|let me (?:check|look|search|see)|one moment",
    rf"i(?:'ll| will|'ve| have| need to) {up_to(1)}"
    r"(?:check|look|search|call|use|sen[dt]|book|cancel|order|schedul|updat|creat|delet)\w*",
    r"please (?:provide|specify|clarify|check)|(?:could|can) you (?:please )?(?:provide|specify|clarify)",
)
_TOOL_CALL = re.compile(
    r'<\|?(?:tool|function)|"(?:arguments|tool_calls?)"\s*:|^action(?: input)?:', re.MULTILINE
)
_ABOUT_ASKING = "answer question many much long tell name please usual standard one"
_ROLE = re.compile(r"\W*(?:you|your|answer|help|assist|use)\b", re.IGNORECASE)
_STANDING = re.compile(r"\W*(?:always|never|do not|don't)\b", re.IGNORECASE)
_CLAUSE_END = re.compile(r" (?:and|but|while) (?=\w+ \w+ \w+ \w)")
_RULED_OUT = re.compile(r"\b(?:not|never|rather than|instead of)\b[^,.;]*", re.IGNORECASE)


def flaw(draft: Draft) -> str | None:
    said = draft.text.casefold().replace("\u2019", "'")
    if draft.cut_short:
        return "the draft was cut short"
    if is_refusal(draft.text, draft.question.choices) or _NO_ANSWER.search(said) or _TOOL_CALL.search(said):
        return "the draft gives no answer"
    if draft.question.instructions and not _follows(draft):
        return "the instructions speak of it, and the draft does not follow from them"
    return None


def _follows(draft: Draft) -> bool:
    """A small model can be sure of common knowledge that the instructions overrule."""
    asked = terms(draft.question.query) - terms(_ABOUT_ASKING)
    rules = [text for text, stems in _rules(draft.question.instructions) if _bears_on(text, stems, asked)]
    if not rules:
        return True
    stated = _RULED_OUT.sub("", " ".join(rules))
    figures = numbers_in(draft.text) - numbers_in(draft.question.text)
    if draft.working:
        return bool(numbers_in(draft.working) & numbers_in(stated)) or not numbers_in(stated)
    if figures:
        return figures <= numbers_in(stated)
    said = terms(draft.text) - asked or terms(draft.text)
    return bool(said) and 2 * len(said & terms(stated)) > len(said)


@lru_cache(maxsize=16)
def _rules(instructions: str) -> list[tuple[str, set[str]]]:
    clauses = (clause for sentence in sentences(instructions) for clause in _CLAUSE_END.split(sentence))
    return [(clause, terms(clause)) for clause in clauses]


def _bears_on(sentence: str, stems: set[str], asked: set[str]) -> bool:
    """A sentence on the assistant's role names its whole field, so one shared word means little."""
    shared = len(asked & stems)
    if _STANDING.match(sentence):
        return shared > 0
    return shared >= (2 if _ROLE.match(sentence) else 1) and 2 * shared >= len(asked)
