"""Requests to change something in the world."""

import re

from tooltriage.tools.awareness.wording import ASKS, DETERMINER, FILLER, either, rule, up_to

_ACTING = either(
    """send resend forward notify remind invite reschedule cancel reserve buy purchase sell pay refund renew
    subscribe unsubscribe delete erase wipe archive upload download install uninstall deploy publish restart
    reboot enable disable activate deactivate unlock mute unmute snooze approve decline revoke submit sync
    rename withdraw enrol+ rsvp undo retry proceed confirm save dim shut_?down sign_(?:me_)?(?:up|in|out)
    log_(?:me_)?(?:in|out) (?:turn|switch|power)_(?:on|off|up|down) set_up check_(?:me|us)_in roll_?back"""
)
# As nouns these begin many a query, as in "book of the dead author".
_ALSO_NOUNS = either(
    """book order e-?mail text message call phone ring ping dm tweet post reply schedule transfer wire deposit
    charge play pause resume stop skip start launch open close lock share export import merge push commit
    update upgrade reset run execute kill block ban assign move copy mark register apply accept reject ship"""
)
# A model can do these with words alone. Any other command is taken for an action.
_THINKING = either(
    """write rewrite compose draft explain describe define summari[sz]e translate paraphrase rephrase reword
    proofread edit correct fix improve shorten expand extend continue complete finish fill name list give tell
    say state show provide suggest recommend propose brainstorm imagine pretend act suppose assume consider
    compare contrast discuss analy[sz]e evaluate assess review critique rate rank sort arrange reverse count
    classify categori[sz]e identify determine decide choose pick select answer solve calculate compute estimate
    simplify convert express round add subtract multiply divide factor prove derive find check verify spell
    create make generate design develop build implement code debug refactor optimi[sz]e parse extract outline
    plan read use take let think guess predict teach help assist guide walk know learn understand see get be
    do have keep include output return print put replace remove change turn break go try ask thank note
    elaborate clarify interpret illustrate repeat offer look search respond format start enter graph plot"""
)
_NOT_A_VERB = either(
    """what'?s? who'?s? whom whose which when where'?s? why how'?s? is are am was were does did has had can could
    will would shall should may might must \\w+n't if in on at by for from to of with without about after before
    since until over under between among through across along around within upon against behind near like as
    and or but so then yet also only not no yes all both half twice such once while because although though
    given that this there here now today yesterday tomorrow i you he she it we they a an the my our each per
    \\w{2,}(?:ing|ed|ly|[^s]s) \\w+'\\w+ hello hi hey ok okay please just later next first unless despite"""
)
_KEPT_THINGS = either(
    """calendar reminders? alarms? timers? meetings? appointments? reservations? bookings? tickets? invoices?
    cart basket playlist (?:to-?do|shopping|grocery|wish|watch)_?list account password subscription thermostat
    lights? payment an?_order pull_request (?:new|an?)_(?:\\w+_)?(?:issue|event|task|folder|branch|user|note|alert)
    (?:my|our)_(?:\\w+_)?(?:address|e-?mail|plan|list|status|seat|flight|order|files?|notes|contacts|profile|card)"""
)
_CHANGING = either("add create make set put place change remove clear start file raise log turn switch get")
_PRODUCING = either("create make generate draw render produce design edit convert turn crop resize record")
_MEDIA = either(
    "images? pictures? photos? videos? gifs? audio logos? pdf qr_code screenshot spreadsheet memes?"
)

_NO_NOUN_FOLLOWS = r"(?! (?:of|by|in|is|was|are|that (?:is|was|has)|which|who|where|and|with)\b)"
_REQUEST = re.compile(
    rf"(?<!\w)(?:^|{ASKS} |(?<=[,:] ))(?:{FILLER},? ){{0,3}}(?:"
    rf"{_ACTING}|{_CHANGING} {up_to(6)}{_KEPT_THINGS}|{_PRODUCING} {up_to(5)}{_MEDIA}"
    r"|(?:turn|switch|shut) " + up_to(3) + r"(?:on|off|up|down)(?=\W*$| (?:in|at|please))"
    r"|(?:let|tell) (?!me|us)" + up_to(2) + r"(?:know|that|i'm|i'll|i am|we're|we'll|to)"
    r"|(?:do|try) (?:it|that|so)(?: again| now| please)?(?=\W*$)|go (?:ahead|for it)(?=\W*$)"
    r"|get (?:me|us) an? (?:taxi|cab|ride|uber|table|room)"
    r")(?!\w)"
)
_NOUN_LIKE = re.compile(
    rf"(?<!\w)(?:^|{ASKS} )(?:{FILLER},? ){{0,3}}{_ALSO_NOUNS}(?![\w']){_NO_NOUN_FOLLOWS}"
)
_FOLLOW_UP = rule(rf"(?:and|then) (?:{_ACTING}|{_ALSO_NOUNS}) (?:it|them|this|that|me|my|our|him|her)")
_OTHER_COMMAND = re.compile(
    rf"(?:^|(?<!\w){ASKS} )(?:{FILLER},? ){{0,3}}(?!(?:{_THINKING}|{_NOT_A_VERB}) )[a-z]+ {DETERMINER}(?!\w)"
)
_WISH = rule(
    rf"(?:i|we)(?: want| need|'d like| would like) {up_to(2)}(?:refund|taxi|cab|ride|table for|reservation|appointment)",
    rf"(?:i|we)(?: want| need|'d like| would like) {up_to(4)}(?:cancell?ed|deleted|sent|booked|refunded|moved)",
    r"(?:can|could|may) (?:i|we) (?:book|order|reserve|cancel|reschedule|get a refund)",
)


def clearly_acts(sentence: str) -> bool:
    return bool(_REQUEST.search(sentence) or _NOUN_LIKE.search(sentence) or _FOLLOW_UP.search(sentence))


def may_act(sentence: str) -> bool:
    """A command whose verb is in no list, or a wish for something to be done."""
    return bool(_OTHER_COMMAND.search(sentence) or _WISH.search(sentence))
