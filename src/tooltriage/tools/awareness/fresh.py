"""Questions whose answers change, or lie somewhere that must be searched."""

import re
from datetime import date

from tooltriage.tools.awareness.wording import ASKS, either, rule, up_to

_PERIOD = either(
    """week weekend month year quarter season morning afternoon evening night summer winter spring autumn
    (?:mon|tues|wednes|thurs|fri|satur|sun)day"""
)
_OFFICE = either(
    """ceo cfo cto president prime_minister chancellor governor mayor senator minister secretary speaker leader
    chair(?:man|woman)? head coach manager captain owner pope king queen monarch chief_justice champions?"""
)
_TRADED = either("bitcoin btc ethereum eth crypto\\w* stocks? shares? gold silver oil nasdaq dow s&p")
_CURRENCY = either(
    "usd eur gbp jpy cny inr cad aud chf dollars? euros? yen rupees? pesos? francs? btc bitcoin"
)
_ON_OFFER = either(
    """restaurants? hotels? flights? trains? cafes? bars? shops? stores? apartments? houses? homes? propert(?:y|ies)
    jobs? events? concerts? tickets? deals? discounts? coupons? products? courses? papers? articles? podcasts?
    videos? reviews? listings? websites? apps? places?"""
)
_YEAR = re.compile(r"\b20\d\d\b")

CLEAR = rule(
    r"https?://\S+|www\.\S+",
    r"(?:search|browse|check|look on) (?:the )?(?:web|internet|online)|^google \w+",
    r"near (?:me|us|here)|in my area|exchange rate (?:now|today)",
)
LIKELY = rule(
    # Times that are counted from now.
    r"today'?s?|tonight'?s?|tomorrow'?s?|yesterday'?s?|right now|at (?:the moment|present)|these days|so far",
    r"currently|presently|recent(?:ly)?|latest|newest|upcoming|trending|up[- ]to[- ]date|real[- ]time|to date",
    r"(?<!electric )(?<!alternating )(?<!direct )(?<!ocean )(?<!a )current (?!is|in|of|flow|through|and|that)\w+",
    rf"(?:this|(?<!the )next|(?<!the )last|this coming|the past) {_PERIOD}(?:'s)?|(?:last|past|next) \d+ (?:hours|days)",
    r"now(?=\W*$)|^(?:is|are|does|do) " + up_to(5) + r"(?:still|yet)",
    r"when(?:'s| is| are| does| will) (?:the )?(?:next|new)|when will|the last time|coming out",
    r"what(?:'s| is) the (?:time|date)(?= in|\W*$)|what (?:time|day|date|year) is it|(?:^|local )time in",
    r"how (?:many \w+|long) (?:is it |are there |left )?(?:until|till)",
    # Things that change by the day.
    r"weather(?= in| for| at| like| report| going| be| on|\W*$)|^weather|forecast|air quality|uv index|pollen count",
    r"(?:is it|will it)(?: going to)?(?: be)? (?:rain|snow|sunny|cold|hot|warm|windy)\w*|need an? (?:umbrella|coat)",
    r"(?:temperature|sunrise|sunset|high tide) (?:outside|in (?!an? |the |which|degrees|celsius|kelvin)\w+)|how (?:hot|cold|warm) is it",
    r"news|headlines|what'?s (?:happening|going on|new|playing|on tv)|live (?:scores?|updates?|results?)",
    r"(?:the|much|any) traffic(?! light| sign)|traffic (?:on|to|in|like)|(?:flight|train|bus) [a-z]{0,3} ?\d+|wait(?:ing)? times?",
    r"next (?:train|bus|flight|ferry|game|match|election)|(?:what's|what is|was) the score|who(?:'s| is) winning|standings",
    r"prices? (?:of|for)|(?:stock|share|gas|fuel|ticket|house) (?:prices?|quotes?)|market cap\w*|net worth|trading at",
    r"(?:exchange|interest|mortgage|inflation|unemployment) rates?|how much (?:is|are|does|do) "
    + up_to(6)
    + "(?:cost|worth)",
    rf"{_TRADED} (?:price|value|worth|doing|up|down)|how much is {up_to(2)}{_TRADED}|{_CURRENCY} (?:to|in|into) {up_to(1)}{_CURRENCY}",
    r"opening hours|in stock|for (?:sale|rent)|on sale|cheapest|nearby|availability|directions (?:to|from)",
    rf"^(?:is|are) {up_to(4)}(?:open|closed|down|delayed|on time|available|sold out)|what time does",
    r"(?:the )?(?:nearest|closest) (?!planet|star|whole|integer|tenth|hundredth|cent|dollar|to)\w+|where can i (?:buy|find|get|watch|rent)",
    # Who or what holds a place for now.
    rf"who(?:'s| is) (?:the )?(?:\w+(?:'s)? )?{_OFFICE}|who (?:owns|leads|runs)|reigning|incumbent|world record",
    r"how old is|richest|highest[- ](?:paid|grossing)|best[- ]selling|top[- ]rated|most[- ](?:followed|streamed|viewed)",
    # Requests to look something up.
    rf"(?:^|{ASKS} )(?:search|look (?:up|for)|fetch|retrieve|scrape|browse|track|locat(?:e|ing)|pull up|access|monitor|scan)",
    rf"{ASKS} (?:find(?:ing)?|check|get|show me|recommend)(?! (?:me )?(?:how|why|the (?:value|sum|area|error|bug)))|^find (?:me|us|some)",
    r"(?:i'm|i am|we're|we are) (?:looking|searching|shopping) for",
    rf"(?:find|any|best|cheap|good|recommend|suggest|available|popular) {up_to(2)}{_ON_OFFER}",
    r"[a-z\d-]{2,40}\.(?:com|org|net|io|gov|edu)|(?:this|that) (?:link|url|website|site|web ?page|video)",
)


def names_a_recent_year(sentence: str) -> bool:
    """A model's training usually ends a year or two before it is used."""
    return any(-1 <= int(year) - date.today().year <= 5 for year in _YEAR.findall(sentence))
