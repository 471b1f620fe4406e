"""Questions about the user's own data."""

from tooltriage.tools.awareness.wording import either, rule, up_to

_RECORDS = either(
    """calendar schedule agenda inbox e-?mails? mail messages? voicemails? notifications? meetings?
    appointments? reminders? to-?dos? tasks? notes contacts orders? packages? parcels? deliver(?:y|ies)
    shipments? bookings? reservations? flights? tickets? itinerary accounts? balance transactions? payments?
    invoices? bills? loan mortgage subscriptions? refund claim portfolio payslip passwords? files? folders?
    documents? drive photos playlists? cart repos? repository database logs? servers? website site dashboard
    workspace customers? sales revenue inventory campaigns? location ip_address prescriptions? results policy
    contract usage"""
)
_NUMBERED = either(
    """order ticket invoice booking reservation shipment package parcel claim account customer user employee
    transaction issue pr pull_request build job incident request tracking confirmation sku"""
)
_READING = either(
    """show list check find get read pull_up look_at look_up search review summari[sz]e analy[sz]e track
    status_of"""
)
_QUESTION = either("what when where who which how_many how_much how_long how_far")
_SHARED_BY_ALL = either("solar planet galaxy sun moon bod(?:y|ies) universe brains? feelings?")
_AT_WORK = either(
    """meeting stand-?up off-?site deploy(?:ment)? build invoice package parcel delivery refund payment sprint
    boss"""
)
_TRACKED = either("tickets invoices orders tasks issues bugs payments bills requests leads deals jobs")
_STATE = either("open overdue unpaid pending outstanding late due failing failed blocked")

CLEAR = rule(
    rf"(?:my|our) {up_to(2)}{_RECORDS}",
    rf"{_NUMBERED} (?:(?:number|no\.?|id) #?[a-z-]*\d[\w-]*|#[\w-]+|[a-z]+-?\d{{2}}[\w-]*)",
    r"(?:unread|missed) (?:e-?mails?|messages|calls|notifications)|any (?:new )?(?:e-?mails|mail|messages)",
    r"(?:attached|uploaded) (?:file|document|pdf|image|photo|spreadsheet|report)",
    r"(?:this|that) (?:pdf|file|spreadsheet|attachment|screenshot|recording|repo|repository)",
)
LIKELY = rule(
    rf"{_NUMBERED} \d{{3}}[\w-]*",
    rf"(?:{_QUESTION}|what time)(?:'?s| is| are| was| were| does| did| will) (?:on |in )?"
    rf"(?:my|our) (?!{_SHARED_BY_ALL})\w+",
    r"^(?:is|are|has|have|did|does|was|were) (?:my|our) \w+",
    rf"{_READING} {up_to(3)}(?:my|our) \w+",
    rf"(?:^|{_QUESTION} {up_to(3)})(?:did|have) i \w+|(?:what|how much|how many \w+) did we \w+",
    r"do i (?:still )?(?:have(?! to)|owe)|do we (?:owe|have any)|we have in stock",
    r"(?:am i|are we) (?:free|busy|available|booked|meeting|seeing|scheduled|due|doing (?:on|at))|where am i",
    r"(?:e-?mailed|called|texted|messaged|sent|paid|owes?|invited|assigned to|waiting for) (?:me|us)",
    rf"^(?:did|has|have) {up_to(3)}"
    r"(?:e-?mail|call|text|repl(?:y|ied)|respond|shipped|arrived|go(?:ne)? through)",
    rf"^(?:is|are) {up_to(2)}(?:free|busy|in the office) (?:on|at)",
    rf"(?:the|last|next) {up_to(1)}{_AT_WORK}(?=(?: \w+){{0,2}}\W*$)",
    rf"{_STATE} {_TRACKED}|{_TRACKED} are (?:still )?{_STATE}|status of|is on call|^(?:was|am) i \w+ed",
    r"\w+'s (?:phone|e-?mail|address|calendar|extension|schedule)|(?:mom|mum|dad|grandma|grandpa)'s",
    r"(?:her|his|their|the) (?:last|latest) (?:e-?mail|message)|the (?:wi-?fi|admin|door) (?:password|code)",
    r"(?:files|what's|what is) in (?:the )?[^ ]+ (?:folder|directory)|(?!covid|sars)[a-z]{2,5}-\d{3,}",
    r"in the (?:database|crm|spreadsheet|logs|inbox|repo|shared drive)|this (?:image|picture|photo)",
)
