"""The check for outside needs: on MetaTool, on questions that mostly need nothing, and on casual requests."""

import asyncio
import json
import time

from benchmarks.store import save
from benchmarks.support import parse_arguments, publish
from benchmarks.tables import tools as tables
from tooltriage.core.concurrency import map_limited
from tooltriage.core.question import Question
from tooltriage.models.embeddings import load_embedder
from tooltriage.tools import Tool, ToolRoute
from tooltriage.tools.awareness import outside_need

# Model-written after the rules were. Do not fit the rules to these, or the figure means nothing.
CASUAL = {
    "action": """message the team that the demo is off | can you get me a window seat
        | start the dishwasher | I'm running late, let Maya know | renew the domain
        | put the bins on my list | lock the front door | pencil in lunch with Raj on Tuesday
        | I want to change my delivery address | merge PR 212 | could you chase the supplier
        | unsubscribe me from all of these | pay Lena back 20 quid
        | move everything from Monday to Wednesday | kick off a new build | add two more to the booking
        | make the living room warmer | we need to reorder toner | accept the invite from Chen
        | nuke the cache | please close my account | hook me up with a rental car | save this as a draft
        | call the dentist | throw the receipts in the expenses folder""",
    "private": """what's next on my agenda | did the payment go through | how did I sleep last week
        | who has access to the finance folder | when does my passport expire | what time is the retro
        | has anyone replied to the proposal | where did I park | how many open tickets are there
        | what was our churn in June | is my package late | read me the last message from Dad
        | what do I owe Visa | track 1Z999AA10123456784 | which room is the interview in
        | am I due a refund | what did we agree with the landlord | any meetings after lunch
        | how much storage am I using | is the staging server up | show me last month's expenses
        | what's Ana working on | how far is the driver | when did Leo last log in
        | check whether the contract was signed""",
    "fresh": """how much is a barrel of Brent | do I need a jacket tonight
        | who's top of the Premier League | what's the pound worth against the yen | is the M25 busy
        | anything good on at the cinema | when's the next full moon | has the Fed cut rates
        | what version is Node on | how cold is it in Riga | cheapest flight to Lisbon
        | is the museum open on Sundays | who is the mayor of Chicago | what did the markets do today
        | is there a storm coming | how many followers does MrBeast have | find a plumber in Leeds
        | what's the score in the cricket | has the strike ended | Nvidia share price
        | what time is sunset | are the Alps getting snow this weekend | new phones from Samsung
        | what are people saying about the update | is the PS5 in stock anywhere""",
}


def read(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def fires(text):
    return outside_need(text) is not None


def on_metatool(folder, rows):
    tools = [Tool(row["name"], row["description"], function=dict) for row in read(folder / "tools.jsonl")]
    route = ToolRoute(tools, embedder=load_embedder())
    similar = asyncio.run(map_limited(route.is_called_for, [Question(row["question"]) for row in rows], 1))
    return [
        {
            "set": "metatool",
            "id": row["id"],
            "needs_tool": row["needs_tool"],
            "fired": fires(row["question"]),
            "similar_tool": bool(found),
        }
        for row, found in zip(rows, similar, strict=True)
    ]


def on_other_sets(data, split):
    for name in ("triviaqa", "nq_open", "gsm8k", "freshqa"):
        for row in read(data / name / f"{split}.jsonl"):
            kind = {"category": row["meta"]["fact_type"]} if name == "freshqa" else {}
            yield {"set": name, "id": row["id"], **kind, "fired": fires(row["question"])}


def on_casual_requests():
    for need, texts in CASUAL.items():
        for at, text in enumerate(texts.split("|")):
            yield {"set": "casual", "id": f"{need}-{at}", "category": need, "fired": fires(text.strip())}


def microseconds_each(rows):
    start = time.process_time()
    for row in rows:
        fires(row["question"])
    return round(1e6 * (time.process_time() - start) / len(rows))


def main():
    arguments = parse_arguments(__doc__, needs_data=True, rows=500)
    folder = arguments.data / "metatool_awareness"
    rows = read(folder / f"{arguments.split}.jsonl")[: arguments.rows]
    publish("tool_awareness", {"cpu_microseconds_a_question": microseconds_each(rows)})
    checked = [
        *on_metatool(folder, rows),
        *on_other_sets(arguments.data, arguments.split),
        *on_casual_requests(),
    ]
    save("tool_awareness", checked, split=arguments.split)
    print(tables.awareness(), tables.awareness_elsewhere(), sep="\n\n")


if __name__ == "__main__":
    main()
