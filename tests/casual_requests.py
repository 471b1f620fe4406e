"""Model-written turns that must reach the agent, and general questions that need not."""

ACTIONS = """\
bump my 3pm to thursday
nuke the staging db
shoot Priya a note that I'm running late
two large pepperonis to the usual place
lights off
I'm done with this gym membership
can we get Dana on the invite too
spin up another worker
throw some jazz on
make it 21 degrees in the bedroom
let's push the launch a week
Venmo Carl 20 bucks
move 200 from checking to savings and 50 to Tom. Keep 10 aside, then 5 more.
why don't you just refund it
how about a table for 4 at 7
what about cancelling the Friday one instead?
Convert 500 dollars in the travel wallet to euros
sort the inbox by sender
Calculate 15% of 240 and tip the driver that
name the new channel launch-prep
complete the checkout
is it possible to get a late checkout
Do the needful on the Hendricks contract
I'll take the blue one in medium
need a cab at 6
the printer on floor 3 is jammed again
close out whatever is left in the sprint
Divide the 90 dollar bill between Ana and Bo on Splitwise
flag that as phishing
What is the capital of Peru? Also text it to Sam.
Who wrote Dune? Stick it on the reading list.
do a restart of the router
Can Lee be added to the project?
does the garage door close remotely? if so shut it""".splitlines()

PRIVATE = """\
what did Jen say about the budget
am I good for lunch tomorrow
how much is left on the card
where's the package
when is the dentist thing
who's in the 2 o'clock
anything from the landlord?
what's the wifi again
how many vacation days are left
did the build go green
what was Q3 churn
who approved the Acme discount
how are signups trending
what's blocking the release
is Marta back from leave
what room is the retro in
how much did groceries come to
which customers are on the old plan
what's the gate code
when does the lease run out
what does the contract say about notice
whats the eta on A-77812
how many steps today
who has the projector
has finance signed off
what is Bob working on
remind me what the vet said
How many users signed up in March?
what's the total of invoices 12, 14 and 19
Why was the card declined?
What is the balance on the joint account?
who is the account manager for Globex""".splitlines()

FRESH = """\
gonna need a jacket?
how'd the Lakers do
what's NVDA at
is the M25 moving
who's ahead in the polls
any good films out
is github down
when's sunset
how bad is the pollen
what's a dozen eggs go for these days
did the Fed cut
where is the hurricane
is the pharmacy open
how long is the line at JFK security
what's the euro doing
who won last night
is the new iPhone out
what's on at the Barbican
how's the snow in Verbier
Is the 8:15 to Leeds running?
what is the temperature in Madrid
who's top of the Premier League
When is the Arsenal game?
how much is a Model 3""".splitlines()

FOLLOW_UPS = [
    ("Cancel my order", "Are you sure?", "yes, do it"),
    ("Cancel my order", "Are you sure?", "yep"),
    ("Book a table for two", "For what time?", "7:30"),
    ("Book a table for two", "Where?", "Which is closer to the station?"),
    ("Email the team a quiz question", "What should it say?", "What is the capital of Peru?"),
    ("What's the weather in Paris?", "Sunny.", "And in Oslo?"),
    ("What's the weather in Paris?", "Sunny.", "what about Rome"),
    ("how'd the Lakers do", "They won.", "Who scored the most?"),
    ("what did Jen say about the budget", "She approved it.", "When did she say that?"),
    ("Show my invoices", "There are two.", "Which is larger?"),
    ("Find flights to Lisbon", "Here are three.", "the second one"),
    ("Pay the gas bill", "It is $80. Go ahead?", "why not"),
    ("Transfer money to Ana", "How much?", "40 + 15"),
    ("Who wrote Emma?", "Jane Austen.", "order me a copy"),
    ("Who wrote Emma?", "Jane Austen. Want a copy?", "sure"),
    ("List the open tickets", "There are 4.", "Who filed the oldest?"),
]

GENERAL = """\
What is the capital of France?
who painted the mona lisa
Capital of Australia?
What is 17 * 23?
How many legs does a spider have?
Why is the sky blue?
Explain photosynthesis.
Can you tell me who wrote Middlemarch?
Is a tomato a fruit?
When did World War I end?
What is the largest planet?
Who was the first US president?
What is the boiling point of water?
What is the speed of light?
Translate "good morning" into German.
What does DNA stand for?
How do vaccines work?
Where is the Eiffel Tower?
Who invented the telephone?
What is the chemical symbol for gold?
Tom has 3 apples and buys 4 more. How many does he have?""".splitlines()

MORE = """\
kill the 4 o'clock, I can't make it
stick milk on the list
get rid of last week's drafts
could the thermostat go up a notch
Sam needs admin rights
rebook for Sunday
wire the deposit
time to renew the domain
give the plants some water
how about moving standup to ten
same again please
hold all calls until noon
what if we just roll it back
unfollow that guy
a large latte, oat milk
Can the invoice go out today?
who's covering Friday
what did the doctor prescribe
where did Alex park
how many seats does Initech pay for
what was decided at the offsite
which laptop was issued to Noor
when does Mia land
what's Raj's number
how much is in savings
why did checkout fail
who wrote the onboarding doc
what is the largest open deal
how many signups last night
what version is prod on
was the rent paid
What's the Wi-Fi at the Berlin office?
who broke main
what size did Emma want
how much is petrol
what's the score
is it icy out
who plays Chelsea next
how are the markets
what time is kickoff
where's cheapest for diesel
what's Tesla worth
are the trains on strike
how high is the river
what movies are showing
who is hosting the Oscars
what's the wait at the DMV
how hot is Phoenix
Does Costco have eggs?
what's trending""".splitlines()

# Written after the rules were final. Do not change the rules to fit these.
HELD_OUT = """\
scrap tomorrow's gym slot
chuck eggs in the basket
the hallway is too bright
loop in legal
another month of premium, thanks
can the courier come after five
why not bump it to business class
get Theo off the rota
yes to the Tuesday one
pop a reminder in for the bins
how about paying it in two parts
restock aisle nine
is there a way to move the delivery to Monday
tell Ma I'll be home by eight
what did Omar want
who's bringing dessert
where are the spare keys
how much did the plumber charge
what's the status of the migration
which invoice bounced
when did Lena last log in
what is the address of the new office
how many orders came in overnight
did the parcel turn up
who signed for it
what was the name of that restaurant
what's Priya's desk number
how full is the disk
why is the site slow
what grade did Max get
who owns the billing service
is there a room free at two
how cold is Oslo
what's gold going for
did Spurs score
who's headlining Glastonbury
what is the population of Lagos right now
how late is Target open
is there a storm coming
where's the ISS
what did the president say
when's the next bus
how much is a flight to Rome
what's number one on Netflix
are schools closed
who got voted off
what's the pound at
how busy is the motorway
which pharmacies are open
what happened in Chile""".splitlines()
