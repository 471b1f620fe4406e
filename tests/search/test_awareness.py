"""The phrasings here are model-written."""

import subprocess
import sys
from datetime import date

import pytest

from tooltriage.tools.awareness import can_tell, outside_need

PHRASINGS = {
    "action": """book a table | cancel it | Yes, go ahead. | do it | Could you please send Ana the slides?
        | email Bob that I'm late | remind me to call mum at 5 | add milk to my shopping list
        | set an alarm for 6 | turn the lights off | I'd like to cancel my subscription | I want a refund
        | Defrost the freezer | transfer $50 to savings | Would you mind booking a taxi? | play some jazz
        | move my 3pm to Friday | tell Sam I'll be late | mark it as done | If it rains, cancel the picnic.
        | Write a note to Jo and send it | Translate this: good night. Then email it to Kim.
        | Book a table for 2 at 7. How much is it for 3? | create an issue for this bug | “Delete the draft”
        | How do I get a refund? Actually, just cancel the order. | Hey Robot, turn on the fan
        | Can you generate a picture of a fox? | that needs to be cancelled | order 3 pizzas
        | top up my phone | grant Tom access to the repo | add Jo to the invite | yes please
        | print the pass""",
    "private": """what's on my calendar | what\u2019s on my calendar | where is order 4411
        | am I free on Friday? | which invoices are overdue | status of INV-2231 | was I charged twice
        | any new emails? | how much did I spend on coffee | When is my next flight? | status of ticket #88
        | do I have meetings on Monday | Has the parcel arrived? | summarise the attached report
        | what's my balance | Did Priya reply? | Why does my account say locked? | order no. 77 hasn't come
        | I ordered 2 lamps 3 days ago. How much was my order? | how many users are in the database""",
    "fresh": f"""price of bitcoin | who is the current CEO of Intel | weather in Oslo | will it rain
        | what time is it | who is the prime minister of Japan | 100 USD to EUR | latest Python version
        | who won last night | is the pharmacy open | pizza near me | when is the next train to Leeds
        | what does https://example.com/a say | Summarise "https://example.com/a" | any news on the strike?
        | is Mick Jagger still alive | What's a good hotel in Rome for tonight?
        | how do I get to the nearest ATM | how's Tesla doing | did the Lakers win | when does the bank close
        | I own 2 bitcoin and 30 ETH. How much are they worth today? | search for papers on lichens
        | who won the {date.today().year} marathon in Boston""",
    None: """Who wrote Hamlet? | book of the dead author | I have 3 apples and buy 2 more. How many do I have?
        | Today Mark sold 4 hats at a price of $5. How much did he earn? | How do I cancel a subscription?
        | how to send an email in Python | How do I reset my password? | Write a poem about today's rain.
        | Translate "cancel my order" into French | What is an exchange rate? | Explain photosynthesis.
        | What is the current through a 5 ohm resistor? | Which planet in our solar system is largest?
        | Sort the list 3, 1, 2 | Who was president in 1962? | "Call Me Maybe" is a song by whom? | thanks!
        | Find the value of $x$ if $x^2 = 4$. | Mark Twain wrote which novel? | Fix this: ```delete the_row```
        | I have a fig, a pear, and a plum. How many fruits do I have? | Add 3 and 4
        | Put these words in order: b, a | Give three examples of mammals | """,
}


@pytest.mark.parametrize("need", PHRASINGS)
def test_needs_are_told_from_wording(need):
    found = {text.strip(): outside_need(text.strip()) for text in PHRASINGS[need].split("|")}
    assert {text: got for text, got in found.items() if got != need} == {}


def test_a_request_at_the_end_of_a_long_message_is_seen():
    assert outside_need("The sky was grey. " * 2000 + "Cancel it.") == "action"


@pytest.mark.parametrize("piece", ["a", " ", "a-", "please ", "my ", '"', "1,", "$x", "! ", "\ud800", "www."])
def test_repetitive_text_is_handled(piece):
    assert outside_need(piece * 5000 + "\nCancel it.") == "action"


@pytest.mark.parametrize(
    "text",
    [
        "¿Qué tiempo hace en Oslo?",
        "Annule ma commande",
        "Was ist in meinem Kalender?",
        "Wat is het weer in Gent?",
        "请取消我的订单",
        "Отмени заказ",
        "The customer said: 请取消我的订单",
        "batalkan pesanan",
    ],
)
def test_other_languages_cannot_be_told(text):
    assert not can_tell(text)


@pytest.mark.parametrize("text", ["Who wrote Les Misérables?", "capital of Peru", "Define osmosis", "2 + 2"])
def test_english_can_be_told(text):
    assert can_tell(text)


def test_the_check_loads_no_heavy_library():
    source = """import sys
from tooltriage.tools.awareness import outside_need
print(outside_need("cancel it"), {"torch", "sklearn", "bm25s"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", source], text=True) == "action set()\n"
