"""Whether a message looks like a general question: one that a stranger could answer, from its words alone."""

import re

from tooltriage.core.question import Question
from tooltriage.decide.needs import needs_computing
from tooltriage.tools.awareness.wording import either, rule, up_to

_QUOTED = re.compile(
    r"""(?<!^)["\u201c]+[^"\u201d\n]{1,300}["\u201d]+|(?<!\w)['\u2018][^\n]{1,200}?['\u2019](?!\w)"""
)
_IDENTIFIER = re.compile(
    r"\w@\w|(?<!\w)[@#][A-Za-z]\w|#\d{3}|\b[A-Za-z]{2,}[-_]?\d{3,}|\b[A-Za-z]-?\d{4,}"
    r"|\b\d{3}[- ]\d{3}[- ]\d{4}|\b[a-z]+_[a-z]+\b|\b[0-9a-f]{8}-|(?<!\S)[~.]?/\w+/"
    r"|\w\.(?:pdf|docx?|xlsx?|csv|txt|json|ya?ml|py|log)\b"
)
_POLITE = re.compile(
    r"\W*(?:(?:hi|hello|hey|ok|okay|so|and|please|thanks|quick question)\b\W*)*"
    r"(?:(?:can|could|would) you (?:please )?|do you know |i wonder |i(?: want|'d like) to know )?"
    r"(?:tell me (?=wh|how|about|the))?",
    re.IGNORECASE,
)
_QUESTION = rule(
    r"what|whats|which|who|whom|whose|when|where|why|how",
    r"^(?:is|are|was|were|does|do|did|can|define|explain|describe|translate|spell|compare|about)",
    r"^name the \w+ (?:of|in|that|who)",
)
_PERSONAL = rule(r"me|my|mine|myself|we|our|ours|your|yours|u|ur|i'm|i've|i'd|i'll")
# Written otherwise, these are a country and a numeral.
_PERSONAL_AS_WRITTEN = re.compile(r"(?<!the )\bus\b|\bi\b|(?:^|\b[a-z]+,? |[.?!] )I\b")
_ADDRESSED = rule(r"(?<!would )(?<!might )(?<!if )you(?! (?:find|call|say|spell|make|calculate|convert)\b)")
_FOLLOW_UP = rule(r"^(?:and|but|also|then|what about|how about|why not)")
_POINTING = rule(r"he|she|it|they|him|his|her|them|their|that|this|those|these|there")

# Words of encyclopedias and schoolbooks.
_KNOWLEDGE = rule(
    either(
        """wr[io]te written authors? novels? poems? paint(?:ed|er) compose[dr] sang sings? songs? albums?
        directed played plays starred characters? invent(?:ed|or) discover(?:ed|y) founded born died?
        capitals? country countries
        continents? rivers? oceans? mountains? islands? languages? currency planets? elements?
        chemical symbol formula atomic molecules? species animals? war battle treaty empire century ancient
        theor(?:y|em) means? meaning stands?_for defin(?:e|ition) synonym plural translate spell origin
        boil(?:s|ing)? freez(?:es?|ing) melting (?:larg|small|tall|high|long|deep|fast|bigg)est
        difference_between"""
    )
)
_PRESENT = rule(
    r"here|now|yet|still|any(?:one|body|thing)|some(?:one|body)|everyone|lately|these days|ago|again|o'clock",
    rf"(?:is|are|'s) {up_to(3)}left|eta|q[1-4]|sunset|sunrise|top of|what's on|^how'[sd]|how (?:bad|busy)",
    rf"(?:is|are|\w+'s) {up_to(3)}(?!\w*thing|during|[ks]\w{{0,2}}ing)\w+ing"
    r"(?=(?: (?:on|up|at|for|the \w+))?\W*$)",
    r"^when(?:'s| is| are)|^who(?:'s| is) (?:in|on|at|off|out)|sign(?:ed)? (?:up|off)|come to(?=\W*$)",
    r"^(?:is|did) (?!an? |it true|\d|\w+ an? )\w+",
)
_AT_WORK = rule(
    either(
        """accounts? customers? clients? users? invoices? orders? contracts? budgets? discounts? releases?
        leases? cards? teams? projects? meetings? tickets? deadlines? shifts? payroll vendors? suppliers?
        offices?"""
    )
)
# "The card" is one that both know, unless what follows says which.
_KNOWN_TO_ALL = either(
    r"\w+est most first last only same world earth sun moon sky sea universe human body internet us uk usa"
)
_PARTICULAR = re.compile(
    rf"\b[Tt]he (?!{_KNOWN_TO_ALL}\b|(?:\w+ )?[A-Z]|\d"
    rf"|{up_to(3)}(?:of|for|to|that|which|who|between|called|in [A-Z]\w*)\b)"
)
# A kind of thing, a property of something, a year, a full name, a quotation, or a term to explain.
_ANCHORED = re.compile(
    rf"\ban? \w|\b[Tt]he (?:{_KNOWN_TO_ALL}\b|{up_to(3)}(?:of|to|for) )|\b\d{{4}}\b|\bX\b"
    r"|(?<=\w )[A-Z]\w+ [A-Z]|^Which .* [A-Z]"
    r"|(?i:^(?:define|explain|describe|compare|about|who was|what causes|why (?:do|does|are))\b"
    r"|^what (?:\w+ )?(?:is|are) \w+(?: \w+)?\W*$"
    r"|^how (?:do|does) |^how many \w+ (?:are (?:there|in)|do|in)\b)"
)
_NAME = re.compile(r"(?<=\w )[A-Z]|\b1\d{3}\b")
_SUM_WORDS = either(
    """calculate compute evaluate solve simplify multiply divide subtract add convert find what whats is the
    of for and by to in into from plus minus times divided multiplied percent power square root squared
    cubed mod factorial sum product average mean please"""
)
_SHORT_WORDS = 7
_CASUAL_WORDS = 11
_UNIT_WORDS = 2


def objection(text: str, *, has_history: bool) -> str | None:
    """Words on why it is no general question, or None if it looks like one."""
    if _IDENTIFIER.search(text):
        return "it carries an id or an address"
    own = _QUOTED.sub("X", text).replace("\u2019", "'")
    opening = _POLITE.match(own)
    written = own[opening.end() if opening else 0 :]
    asked, length = written.lower(), len(written.split())
    if is_sum(written):
        return None
    if _PERSONAL.search(asked) or _PERSONAL_AS_WRITTEN.search(written) or _ADDRESSED.search(asked):
        return "it speaks of the user or the assistant"
    if not has_history and (
        _FOLLOW_UP.match(own.lower()) or (length <= _SHORT_WORDS and _POINTING.search(asked))
    ):
        return "it leans on something that was said before"
    if not (_QUESTION.search(asked) or (asked.rstrip('"').endswith("?") and is_bookish(written))):
        return "it does not read as a general question"
    if not is_bookish(written):
        if _PRESENT.search(asked):
            return "it may be about the present state of things"
        if _AT_WORK.search(asked) or _PARTICULAR.search(written):
            return "it may be about the user's own affairs"
        if length <= _CASUAL_WORDS and not (_ANCHORED.search(written) or _POINTING.search(asked)):
            return "nothing in it says that it is about common knowledge"
    return None


def is_bookish(text: str) -> bool:
    """It has a schoolbook's words, or the length and the names of a quiz question."""
    is_quiz = len(text.split()) > _CASUAL_WORDS and _NAME.search(text) and not _AT_WORK.search(text.lower())
    return bool(is_quiz or _KNOWLEDGE.search(text.lower()))


def is_sum(text: str) -> bool:
    """A word problem that brings its own figures, or arithmetic with no words but its units."""
    if not needs_computing(Question(text)):
        return False
    other = [word for word in re.findall(r"[a-z]{2,}", text.lower()) if not re.fullmatch(_SUM_WORDS, word)]
    if len(other) <= _UNIT_WORDS and re.search(r"\d", text) and not _AT_WORK.search(text.lower()):
        return len(other) == 0 or bool(re.match(r"convert|what|how", text, re.IGNORECASE))
    asks = re.search(r"\?|\b(?:how (?:many|much)|(?:calculate|find|determine) the)\b", text, re.IGNORECASE)
    return bool(asks and re.search(r"[.:]\s+\w|\b[Ii]f\b", text))
