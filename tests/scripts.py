"""Scripted models that answer according to which prompt they are given."""

import json
from dataclasses import replace

from tooltriage.decide.need import PROMPTS as NEEDS
from tooltriage.decide.prompts import PROMPTS as ROUTING
from tooltriage.grading.prompts import PROMPTS as JUDGING
from tooltriage.models import ScriptedModel
from tooltriage.toolmaker.prompts import PROMPTS as PROGRAMS
from tooltriage.tools.prompts import PROMPTS as TOOLS

SURE, MIDDLING, LOST = 0.99, 0.75, 0.1
"""Token probabilities that fall in the three default bands of confidence."""
NO_NEED = {"need": "static", "demand": "none", "reply": "answers"}
"""What lets a draft through each prompt of the need check."""


def prompt_name(request):
    system, first = (message.content for message in request.messages[:2])
    own, instructed, _ = system.partition("\n\nAbove all, follow")
    return next(
        name
        for name, prompt in (ROUTING | NEEDS | PROGRAMS | TOOLS | JUDGING).items()
        if own == prompt.instructions
        and (instructed or not prompt.examples or first == prompt.examples[0][0])
    )


def scripted(*, logprobs=True, name="scripted", **lines):
    """For each prompt: a line, a list by sample, a dict by words of the last message, or its function.

    The need check is put to it only if it has lines for that.
    """

    def reply(request, index):
        line, asked = (NO_NEED | lines)[prompt_name(request)], request.messages[-1].content
        if callable(line):
            line = line(asked)
        if isinstance(line, dict):
            line = next(value for key, value in line.items() if key in asked)
        return line[index % len(line)] if isinstance(line, list) else line

    model = ScriptedModel(reply, logprobs=logprobs, name=name)
    model.abilities = replace(model.abilities, checks_needs="need" in lines)
    return model


def prompts_used(model):
    return [prompt_name(request) for request in model.requests]


def judged_texts(asked):
    """The two answers in a judge's prompt."""
    return tuple(json.loads(line.partition(": ")[2]) for line in asked.splitlines()[1:3])


def calls(*written):
    """A reply that calls tools, from pairs of a name and its arguments."""
    return json.dumps([{"name": name, "arguments": arguments} for name, arguments in written])


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def no_need(question):
    return 0.0
