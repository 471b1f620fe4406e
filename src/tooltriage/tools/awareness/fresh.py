"""Questions whose answers change, or lie somewhere that must be searched."""

import re
from datetime import date

from tooltriage.tools.awareness.wording import ASKED, REQUEST, WANT, either, rule, up_to

_PERIOD = either(
    """week weekend month year quarter season morning afternoon evening night summer winter spring autumn
    (?:mon|tues|wednes|thurs|fri|satur|sun)day"""
)
_OFFICE = either(
    """ceo cfo cto president prime_minister chancellor governor mayor senator minister secretary speaker
    leader chair(?:man|woman)? head coach manager captain owner pope king queen monarch chief_justice
    champions?"""
)
_TRADED = either(r"bitcoin btc ethereum eth crypto\w* stocks? shares? gold silver oil nasdaq dow s&p")
_CURRENCY = either(
    "usd eur gbp jpy cny inr cad aud chf dollars? euros? yen rupees? pesos? francs? btc bitcoin"
)
_ON_OFFER = either(
    """restaurants? hotels? flights? cafes? shops? stores? apartments? houses? homes? jobs? concerts? tickets?
    deals? discounts? coupons? products? courses? papers? articles? podcasts? videos? reviews? listings?
    websites? apps? places? resources"""
)
_SEARCHING = either(
    """search(?:ing)? look(?:ing)?_(?:up|for) fetch retrieve scrape browse track locat(?:e|ing) pull_up access
    monitor"""
)
_YEAR = re.compile(r"\b20\d\d\b")

CLEAR = rule(
    r"https?://\S+|www\.\S+",
    r"(?:search|browse|check|look on) (?:the )?(?:web|internet|online)|^google \w+",
    r"near (?:me|us|here)|in my area|weather (?:in|for|forecast)",
    rf"(?:today's|latest|live) {up_to(2)}(?:prices?|rates?|news)|current (?:exchange|market|stock|share) \w+",
    r"(?:worth|cost|price|trading at) (?:today|right now)|about the latest",
)
LIKELY = rule(
    # Times that are counted from now.
    r"(?:today|tonight|tomorrow|yesterday)(?:'?s)?|right now|at (?:the moment|present)|so far|to date",
    r"currently|presently|recent(?:ly)?|latest|newest|upcoming|trending|up[- ]to[- ]date|real[- ]time",
    r"(?<!electric )(?<!alternating )(?<!direct )(?<!ocean )(?<!\ba )"
    r"current (?!(?:is|in|of|flows?|flowing|through|and|that)\b)\w+",
    rf"(?:this|(?<!the )next|(?<!the )last|this coming|the past) {_PERIOD}(?:'s)?",
    r"the (?:last|past|next) \w+ (?:hours|days|weeks|months|years)(?! of)",
    rf"now(?=\W*$)|^(?:is|are|does|do|has|have) {up_to(5)}(?:still|yet)",
    r"when(?:'s| is| are| does| will) (?:the )?(?:next|new)|when will|(?:was|is) the last time|coming out",
    r"what(?:'?s| is) the (?:time|date)(?= in|\W*$)|what (?:time|day|date|year) is it|(?:^|local )time in",
    r"how (?:many \w+|long) (?:is it |are there |left )?(?:until|till)",
    # Things that change by the day.
    r"weather(?= at| like| report| going| be| on|\W*$)|^weather|forecast|air quality|uv index|pollen count",
    r"(?:is it|will it)(?: going to| gonna)?(?: be)? (?:rain|snow|sunny|cold|hot|warm|windy)\w*",
    r"(?:need|bring|take) an? (?:umbrella|coat|jacket)|how (?:hot|cold|warm|windy) is it",
    r"(?:temperature|sunrise|sunset|high tide) (?:outside|in (?!an? |the |which|degrees|celsius|kelvin)\w+)",
    r"news|headlines|what(?:'?s| is) (?:happening|going on|new|playing|on tv)|live (?:scores?|results?)",
    r"(?:the|much|any) traffic(?! light| sign)|traffic (?:on|to|in|like)|(?:wait|waiting|travel) times?",
    r"flight [a-z]{0,3} ?\d+|next (?:train|bus|flight|ferry|game|match|election)",
    r"(?:flights|trains) (?:to|from)",
    r"(?:what's|what is|was) the score|who(?:'s| is) winning|standings",
    r"prices? (?:of|for)|(?:stock|share|gas|fuel|ticket|house) (?:prices?|quotes?)|market cap\w*|net worth",
    r"(?:exchange|interest|mortgage|inflation|unemployment) rates?(?! of \d)|trading at",
    rf"how much (?:is|are|does|do) {up_to(6)}(?:cost|worth)|how much is {up_to(2)}{_TRADED}",
    rf"{_TRADED} (?:prices?|values?|worth|doing|up|down)|{_CURRENCY} (?:to|in|into) {up_to(1)}{_CURRENCY}",
    r"opening hours|in stock|for (?:sale|rent)|on sale|cheapest|availability|directions (?:to|from)",
    rf"^(?:is|are) {up_to(4)}(?:open|closed|down|delayed|on time|available|sold out)|what time does",
    r"(?:nearest|closest) "
    r"(?!planet|star|whole|integer|ten|hundred|thousand|cent|dollar|to|relative|living)\w+",
    r"nearby(?=\W*$)|where can i (?:buy|find|get|watch|rent)",
    rf"how(?:'?s| is| are) {up_to(3)}(?:doing|performing|looking)|what(?:'?s| is) {up_to(2)}at(?=\W*$)",
    r"who(?:'s| is) (?:leading|playing|coming|ahead)|^did " + up_to(3) + r"(?:win|lose)(?=\W*$)",
    rf"when does {up_to(4)}(?:open|close|leave|arrive|depart|land)(?=\W*$)",
    r"how long is the (?:wait|queue|line)",
    r"delays|outages?|road closures?|(?:seats|tickets|rooms|tables|spots) (?:left|available|free)",
    r"^how much (?:is|are|for) (?:an?|the) (?!sum|total)\w+",
    r"(?:movies|films|games|shows) are (?:out|on|playing)",
    rf"top {up_to(1)}(?:songs|stories|charts?|posts)|{_CURRENCY} rate|^(?:temperature|time) \w+(?=\W*$)",
    # Who or what holds a place for now.
    rf"who(?:'?s| is) (?:the )?(?:\w+(?:'s)? )?{_OFFICE}|who (?:owns|leads|runs)|reigning|incumbent",
    r"how old is|richest|highest[- ](?:paid|grossing)|top[- ]rated|most[- ](?:followed|streamed|viewed)",
    r"(?:is|holds) the world record",
    # Requests to look something up.
    rf"{REQUEST}{_SEARCHING}|^(?:find|get) (?:me|us|some)|{WANT} {up_to(1)}recommendations?",
    rf"{ASKED}(?:find(?:ing)?|check|get|show me|recommend|verify)"
    r"(?! (?:me )?(?:how|why|better|the (?:value|sum|area|error|bug)))",
    rf"(?:i'm|i am|we're|we are|i've been) {up_to(1)}(?:looking|searching|shopping) {up_to(1)}for",
    rf"(?:(?<!you )find|any|best|cheap|good|recommend|suggest|available|popular) {up_to(3)}{_ON_OFFER}",
    r"[a-z\d-]{2,40}\.(?:com|org|net|io|gov|edu)|(?:this|that) (?:link|url|website|web ?page|video)",
)


def names_a_recent_year(sentence: str) -> bool:
    """A model's training usually ends a year or two before it is used."""
    return any(-1 <= int(year) - date.today().year <= 5 for year in _YEAR.findall(sentence))
