"""Pairs of answers that differ in one fact and are otherwise alike. They are model-written, and invented."""

import re

# A question, and its two answers in one line: [this|that].
DEV = """
How long is the warranty? Your blender is covered for [two|three] years from the day of purchase. Glad to help!
Is my invoice settled? I checked invoice 2210, and it shows as [paid|unpaid]. Let me know if you need a copy.
Which side do I exit on? At Harbour Street the doors open on the [left|right], so please stand ready there.
Who signs the form? The form must be signed by your [manager|doctor] before you send it to us.
When do I take the tablet? Take one tablet each day [before|after] breakfast, with a glass of water.
Who pays for the return? For items sent back within a month, [we pay|you pay] the postage. Thanks for asking!
Can I wash this coat? The coat [can|cannot] go in the washing machine. Thank you for shopping with us.
Who won the final? In a close final, [Ashby beat Corwen|Corwen beat Ashby] in front of a full stadium.
"""
TEST = """
How long does a refund take? Refunds reach your card within [5|15] business days. Is there anything else I can do?
Can I return a sale item? Sale items are [eligible|ineligible] for return under our policy. Thanks for reaching out!
Is parental leave paid? Our company offers twelve weeks of [paid|unpaid] parental leave to all staff.
When does the shop close on Friday? On Fridays we are open until [6 pm|9 pm]. We look forward to seeing you!
Which plan includes phone support? Phone support comes with the [Pro|Enterprise] plan. I hope that helps!
How do I reset the router? Hold the [power|reset] button for ten seconds, and wait until the light blinks.
Where do I collect my parcel? Your parcel is waiting at the [Mill Road|Station Road] depot. Please bring photo ID.
What is the baggage limit? Each passenger may check one bag of up to 23 [kilograms|pounds]. Have a good flight!
How often am I billed? Your subscription is billed [monthly|yearly], and renews automatically.
Is breakfast part of the rate? Breakfast is [included in|excluded from] your room rate. We hope you enjoy your stay.
Which day is the bin collected? In your street, recycling is collected every [Tuesday|Thursday] morning.
Does the price include tax? The price shown is [before|after] tax. Let us know if you have more questions.
What is the late fee? A payment that arrives late carries a fee of [$25|$52], which is added to your next bill.
Can I bring my dog? Dogs are [welcome|not allowed] in all of our cottages. Thank you for checking with us.
Who approves my expenses? Expense claims are approved by [your team lead|the finance office], usually within a week.
How do I turn on dark mode? Open Settings, choose [Display|Privacy], and switch on dark mode. That is all!
What voltage does the charger need? The charger is built for [110|230] volts. Please check your socket first.
Is the soup suitable for vegans? Our tomato soup is made [with|without] cream. Enjoy your meal!
Which terminal does my flight leave from? Your flight leaves from Terminal [B|D]. Please arrive two hours early.
When does my contract end? Your contract runs until the last day of [March|May] next year.
What happens to my data if I cancel? When you cancel, your files are [kept|deleted] and we send you an email.
Has my order shipped? Order 7741 has been [shipped|cancelled]. You will find the details in your account.
How should I store the drops? Keep the eye drops [in the fridge|at room temperature], away from children.
Will my rate change? From January your interest rate will [rise|fall] by half a point. We will write to confirm.
What is the minimum age? Drivers must be at least [21|25] years old to rent a car from us. Safe travels!
Which port does the service use? By default the service listens on port [8080|8443]. You can change it later.
Is the deposit returned? The deposit is [refundable|non-refundable] if you cancel. Thanks for your understanding.
Which way do I turn the valve? To shut off the water, turn the valve [clockwise|anticlockwise] until it stops.
What currency will I be charged in? All orders are charged in [US|Canadian] dollars. Happy shopping!
Do I need a visa? For a stay of under a month, a visa is [required|optional]. Have a wonderful trip!
Which floor is the clinic on? You will find the clinic on the [second|third] floor, next to the lifts.
How is the interest compounded? Interest on this account is compounded [daily|quarterly] at the advertised rate.
Who is my account manager? Your account manager is [Priya Nair|Priya Shah], who will be happy to help you.
Does the policy cover flooding? Your home policy [covers|excludes] damage from flooding. Please keep a copy of it.
How do I send the documents? Please send us the signed documents by [post|email], and we will do the rest.
What size of battery does it take? The remote takes two [AA|AAA] batteries, which go under the back cover.
How much is the student discount? Students get [10%|20%] off every ticket. Just show your card at the door.
In which order do I run the steps? First [back up the database, then upgrade|upgrade, then back up the database].
Which version do I need? The plugin needs version [3.1|3.10] or later of the editor. Good luck with your project!
Is the meeting online? Monday's meeting will be held [online|in person], starting at ten. See you there!
How many devices can I use? You can sign in on [at most|at least] three devices with one licence.
What time zone is the deadline in? Entries close at noon [Eastern|Pacific] Time on the final day. Best of luck!
Where is my data stored? All customer data is stored in our data centre in [Ireland|Iceland], and is encrypted.
Which file type should I upload? Please upload your logo as a [PNG|PDF] file. We will take it from there.
Who owes whom? After the trip, [Sam owes Alex|Alex owes Sam] forty euros for the hotel.
Can I change the name on my ticket? Name changes are [free of charge|subject to a fee] up to the day of travel.
What dose is on the label? The label says to take 5 [mg|ml] twice a day. Ask your pharmacist if you are unsure.
Is the feature on by default? Two-step sign-in is [enabled|disabled] by default for all new accounts.
Which line goes to the airport? Take the [red|green] line from Central, and stay on until the last stop.
When do unused holidays expire? Unused holidays [expire|carry over] at the end of the year. I hope this clears it up.
"""


def pairs(split):
    for line in {"dev": DEV, "test": TEST}[split].strip().splitlines():
        question, before, first, second, after = re.fullmatch(
            r"(.*?\?) (.*)\[(.*)\|(.*)\](.*)", line
        ).groups()
        yield question, before + first + after, before + second + after
