"""Whether a draft is fit to show in place of the agent's answer."""

import re

from tooltriage.core.refusals import is_refusal
from tooltriage.decide.draft import Draft
from tooltriage.tools.awareness.wording import rule, up_to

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


def flaw(draft: Draft) -> str | None:
    said = draft.text.casefold().replace("\u2019", "'")
    if draft.cut_short:
        return "the draft was cut short"
    if is_refusal(draft.text, draft.question.choices) or _NO_ANSWER.search(said) or _TOOL_CALL.search(said):
        return "the draft gives no answer"
    return None
