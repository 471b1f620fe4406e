"""Questions about the user's own data."""

from tooltriage.tools.awareness.wording import either, rule, up_to

_RECORDS = either(
    """calendar schedule agenda inbox e-?mails? mail messages? voicemails? notifications? meetings? appointments?
    reminders? to-?dos? tasks? notes contacts orders? packages? parcels? deliver(?:y|ies) shipments? bookings?
    reservations? flights? tickets? itinerary accounts? balance transactions? payments? invoices? bills?
    subscriptions? refund claim portfolio payslip passwords? files? folders? documents? drive photos playlists?
    repos? repository database logs? servers? website site dashboard workspace customers? sales revenue
    inventory campaigns? location ip_address prescriptions? results policy contract usage"""
)
_NUMBERED = either(
    """order ticket invoice booking reservation shipment package parcel case claim account customer user
    employee transaction issue pr pull_request build job incident request tracking confirmation sku"""
)

CLEAR = rule(
    rf"(?:my|our) {up_to(2)}{_RECORDS}",
    rf"{_NUMBERED} (?:(?:number|no\.?|id) #?[a-z-]*\d[\w-]*|#[\w-]+|[a-z]+-?\d{{2,}}[\w-]*|\d{{3,}}[\w-]*)",
    r"(?:unread|new|missed) (?:e-?mails?|messages|calls|notifications)(?= from| today|\W*$)|any (?:new )?(?:e-?mails|mail|messages)",
    r"(?:attached|uploaded) (?:file|document|pdf|image|photo|spreadsheet|report)",
    r"(?:this|that) (?:pdf|file|spreadsheet|attachment|screenshot|recording|repo|repository)",
)
LIKELY = rule(
    rf"(?:what|when|where|who|which)(?:'s|s| is| are| was| were| time is| time's) (?:on |in )?(?:my|our) (?!\w*(?:solar|planet|galaxy|sun|moon|bod))\w+",
    rf"^(?:is|are|has|have|did|does|was|were) (?:my|our) \w+",
    rf"(?:show|list|check|find|get|read|pull up|look at|look up|search|review|summari[sz]e|analy[sz]e|track|status of) {up_to(3)}(?:my|our) \w+",
    rf"(?:^|(?:what|when|where|who|which|how many|how much|how long|how far) {up_to(3)})(?:did|have) (?:i|we) \w+",
    r"do (?:i|we) (?:still )?(?:have(?! to)|owe)|am i (?:free|busy|available|booked|meeting|scheduled|due)",
    r"where am i|who am i (?:meeting|seeing)|what am i doing",
    r"(?:e-?mail(?:ed)?|call(?:ed)?|text(?:ed)?|messaged?|sen[dt]|paid|owes?|invited|assigned to) (?:me|us)",
    rf"^(?:did|has|have) {up_to(3)}(?:repl(?:y|ied)|respond(?:ed)?|shipped|arrived|go(?:ne)? through)",
    rf"(?:the|last|next) {up_to(1)}(?:meeting|stand-?up|deploy(?:ment)?|build|invoice|package|parcel|delivery|refund)(?= \w*\W*$|\W*$)",
    r"in the (?:database|crm|spreadsheet|logs|inbox|repo|shared drive)",
)
