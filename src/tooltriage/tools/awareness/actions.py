"""Requests to change something in the world."""

from tooltriage.tools.awareness.wording import AFTER_PAUSE, OBJECT, REQUEST, WANT, either, rule, up_to

_ACTING = either(
    """send resend notify remind invite reschedule postpone cancel buy refund renew subscribe unsubscribe
    delete erase wipe archive upload download install uninstall deploy publish restart reboot enable disable
    activate deactivate unlock mute unmute snooze approve revoke submit sync rename withdraw enroll? rsvp undo
    retry proceed confirm shut_?down sign_(?:me_)?(?:up|in|out) log_(?:me_)?(?:in|out) roll_?back back_up
    (?:turn|switch|power)_(?:on|off|up|down) set_up check_(?:me|us)_in"""
)
# As nouns these begin many a query, as in "book of the dead author".
_ALSO_NOUNS = either(
    """book order reserve purchase sell pay e-?mail text message call phone ring ping dm tweet post reply
    forward schedule transfer wire deposit charge play pause resume stop skip start launch open close lock
    share save export merge push commit update upgrade reset run execute kill block ban assign move copy
    register apply accept reject decline ship dim"""
)
_ACTING_NOW = either(
    """sending cancell?ing deleting booking ordering buying paying scheduling rescheduling reserving
    e-?mailing forwarding uploading downloading deploying publishing restarting moving"""
)
# A model can do these with words alone. Any other command is taken for an action.
_THINKING = either(
    r"""write rewrite compose draft explain describe define translate paraphrase rephrase reword proofread
    edit correct fix improve shorten expand extend continue complete finish fill name list give tell say state
    show provide suggest recommend propose brainstorm imagine pretend act suppose assume consider compare
    contrast discuss evaluate assess review critique rate rank sort arrange reverse count determine decide
    choose pick select answer solve calculate compute estimate convert express round add subtract multiply
    divide double factor prove derive find check spell create make generate design develop build implement
    code debug refactor parse extract outline plan read use take let think guess predict teach help assist
    guide walk know learn understand see get be do have keep include output return print put replace remove
    change turn break go try ask thank note notice recall elaborate interpret illustrate repeat offer look
    search respond format enter graph plot draw follow \w+(?:[iy][sz]e|ify) fetch retrieve track locate access
    browse"""
)
_NOT_A_VERB = either(
    r"""what who whom whose which when where why how is are am was were does did has had can could will would
    shall should may might must if in on at by for from to of with without about after before since until over
    under between among through across along around within upon against behind near like as and or but so then
    yet also only not no yes all both half twice such once while because although though given that this there
    here now today yesterday tomorrow i you he she it we they a an the my our each per hello hi hey ok okay
    please just later next first unless despite whats \w{2,}(?:ing|ed|ly|[^s]s)"""
)
_KEPT = either(
    r"""calendar reminders? alarms? timers? meetings? appointments? reservations? bookings? tickets? invoices?
    cart basket playlist (?:to-?do|shopping|grocery|wish|watch)_?list account password subscription thermostat
    lights? heating volume payment an?_order pull_request
    (?:new|an?)_(?:\w+_)?(?:issue|event|task|folder|branch|user|note|alert|return|claim|call|backup)
    (?:my|our)_(?:\w+_)?(?:address|e-?mail|plan|list|status|seat|flight|order|files?|notes|profile|card)
    from_the_(?:team|group|channel|project|database) to_the_(?:team|group|channel|project|database)"""
)
_CHANGING = either(
    "add create make set put place change remove clear start file raise log turn switch arrange"
)
_PRODUCING = either("create make generate draw render produce design edit convert turn crop resize record")
_MEDIA = either(
    "images? pictures? photos? videos? gifs? audio logos? pdf qr_code screenshot spreadsheet memes?"
)
# These act, unless what they handle is words or numbers.
_HANDLING = either(
    """put take give add get_rid_of remove drop return print ask change set clear end leave bring switch
    replace"""
)
_WORDS_OR_NUMBERS = either(
    r"""words? sentences? letters? text lines? paragraphs? numbers? digits? values? answer result list code
    function string examples? questions? reasons? tone order simply terms summary description definition
    explanation overview breath \d+_(?:and|to|from)_\d+"""
)
_NOT_A_NAME = either(
    r"""of in on at to for from by with are were have had and or as that got ran told bought found made took
    gave won sold ate \w+(?:s|ed)"""
)
_OTHER_VERB = rf"(?!(?:{_THINKING}|{_NOT_A_VERB}) )[a-z]+"
_END = r"(?=\W*$)"

_CLEAR_COMMANDS = (
    _ACTING,
    _ACTING_NOW + f" {OBJECT}(?![^.]* (?:is|was|costs?|takes?) )",
    rf"{_ALSO_NOUNS} {OBJECT}",
    rf"{_CHANGING} {up_to(6)}{_KEPT}",
    rf"{_PRODUCING} {up_to(5)}{_MEDIA}",
    rf"(?:turn|switch|shut) {up_to(3)}(?:on|off|up|down)(?=\W*$| (?:in|at|please))",
    rf"(?:let|tell) (?!me |us ){up_to(2)}(?:know|that|i'm|i'll|i am|we're|we'll)",
    rf"(?:do|try) (?:it|that|so)(?: again| now| please)?{_END}|go (?:ahead|for it){_END}",
    rf"mark {up_to(4)}(?:as )?(?:read|unread|done|complete|completed|paid|spam|resolved)",
    r"get (?:me|us) an? (?:taxi|cab|ride|uber|table|room|refund)|wake me",
    rf"(?:remove|drop|take) (?:me|us){_END}|(?:remove|drop|take) (?:me|us) (?:off|from)",
)
CLEAR = rule(
    rf"{REQUEST}(?:{'|'.join(_CLEAR_COMMANDS)})",
    rf"{AFTER_PAUSE}(?:{_ACTING}|{_ALSO_NOUNS}|set|add) (?=an? |the |it|them|me |my |our ){up_to(3)}{_KEPT}",
    rf"{AFTER_PAUSE}(?!buy|proceed){_ACTING}",
    rf"(?:{AFTER_PAUSE}|(?:and|then) )(?:{_ACTING}|{_ALSO_NOUNS}) (?:it|me|my|our)",
    r"(?:and|(?<!we )then) (?:send|e-?mail|forward|book|cancel|delete|order|schedule|notify|post) \w+",
)
LIKELY = rule(
    rf"{REQUEST}{_HANDLING} (?!(?:me|us|of|in|an?|one|two|three) |{up_to(5)}{_WORDS_OR_NUMBERS}\b)\w+",
    rf"{REQUEST}take an? (?:screenshot|photo|picture|note)",
    rf"{REQUEST}(?:note|jot|write) (?:\w+ )?down(?! an? | the )",
    rf"{REQUEST}(?:write|create|make) {up_to(4)}"
    r"(?:\w{2,40}\.(?:txt|md|csv|json)|(?:file|folder|directory) (?:called|named))",
    # An unknown verb with a name or a particle after it: "grant Tom the role", "top up my phone".
    rf"^{_OTHER_VERB} (?!{_NOT_A_NAME} )[a-z]+ (?:an?|my|our|the|access) (?!.*\?)\w+",
    rf"^(?:yes|yep|yeah|sure|ok|okay),? (?:please|do){_END}",
    rf", (?!{_THINKING} |(?:is|was|does|did|has|will|can|\w+s) )[a-z]+ it{_END}",
    rf"{REQUEST}{_ALSO_NOUNS}"
    r"(?!'| (?:no|number|of|by|in|is|was|are|has|had|that|which|who|where|and|with|from)\b)",
    rf"{REQUEST}{_OTHER_VERB} {OBJECT}(?= \w|\W*$)",
    rf"{WANT} {up_to(2)}(?:refund|taxi|cab|ride|table for|tickets?|reservation|appointment|room for)",
    rf"(?:{WANT}|have|get|needs to be|should be) {up_to(4)}"
    r"(?:cancell?ed|deleted|booked|refunded|rescheduled)",
    r"(?:can|could|may) (?:i|we) (?:book|order|reserve|cancel|reschedule|get a refund)",
)
