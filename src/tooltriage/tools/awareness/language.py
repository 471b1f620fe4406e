"""Whether a text is one that the rules can read."""

import re

from tooltriage.tools.awareness.wording import either

_WORD = re.compile(r"[^\W\d_]+")
# Common in English, and rare in its neighbours.
_ENGLISH = re.compile(
    either(
        """the of and what who whom whose which when where why how are were does did has have had you your it
        its this that these those with from for about would could should please there they their she his him
        our not can at by many much thanks hello define describe translate calculate solve write explain name
        list tell give if than then is my to"""
    )
)
_FOREIGN = re.compile(
    either(
        """el los las que una por para con del est[aá] cu[aá]l mi le les des une est et je mon pour avec
        quel(?:le)? der das ist und ein(?:en?)? ich mein(?:en?)? nicht wie bitte il che di della mio um uma
        meu n[aã]o het een mijn wat hoe og och jag jeg det att jest nie czy bir ve yang saya"""
    )
)


def can_tell(text: str) -> bool:
    """Whether the text reads as English. If not, None from `outside_need` means "cannot tell", not "no"."""
    found = _WORD.findall(text)
    english = sum(bool(_ENGLISH.fullmatch(word.lower())) for word in found)
    # A foreign word with a capital is most often a name.
    foreign = sum(
        not word.isascii() or bool(_FOREIGN.fullmatch(word)) for word in found if not word.istitle()
    )
    letters = "".join(found)
    mostly_ascii = len(letters.encode("ascii", "ignore")) >= 0.8 * len(letters)
    return not found or (english > foreign and mostly_ascii)
