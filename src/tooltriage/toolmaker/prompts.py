"""Every prompt that asks for Python. Replace one with `Router(prompts={"program": Prompt(...)})`."""

from tooltriage.models.prompt import Prompt

PROMPTS = {
    "program": Prompt(
        instructions="Write a short Python program that works out the answer and prints it. Reply with code only.",
        examples=(
            (
                "A van carries 14 crates of 25 kg each. 3 crates are unloaded. How many kg remain?",
                "crates = 14\nkg_per_crate = 25\nunloaded = 3\ncrates_left = crates - unloaded\n"
                "kg_left = crates_left * kg_per_crate\nprint(kg_left)",
            ),
            ("What is (17 - 4) * 23 + 9 / 2?", "print((17 - 4) * 23 + 9 / 2)"),
            (
                "Ines has $60 and Omar has twice as much. Omar spends 25% of his money on a book, "
                "and then $7 on lunch. How much do they have together now?",
                "ines = 60\nomar = 2 * ines\nbook = omar * 25 / 100\nlunch = 7\n"
                "omar_left = omar - book - lunch\ntogether = ines + omar_left\nprint(together)",
            ),
        ),
        max_tokens=320,
    ),
    "table_program": Prompt(
        instructions=(
            "Write a short Python program that works out the answer and prints it. "
            "The whole table is already in `rows`, a list of dicts. Reply with code only."
        ),
        examples=(
            (
                "Columns: 'Port' (str), 'Ships' (int)\nBergen | 14\nCork | 9\nVigo | 21\n\n"
                "What is the average number of ships?",
                "ships = [row['Ships'] for row in rows]\nprint(sum(ships) / len(ships))",
            ),
            (
                "Columns: 'Part' (str), 'Price' (float)\nhinge | 2.5\nbolt | 0.4\nlatch | 3.1\n\n"
                "What do 4 bolts and a latch cost?",
                "price = {row['Part']: row['Price'] for row in rows}\nprint(4 * price['bolt'] + price['latch'])",
            ),
            (
                "Columns: 'Depth' (int), 'Wells' (int)\n10 | 3\n20 | 8\n30 | 5\n\n"
                "How many wells have a depth of at least 20?",
                "print(sum(row['Wells'] for row in rows if row['Depth'] >= 20))",
            ),
            (
                "Columns: 'Farm' (str), 'Sheep' (int)\nHill | 120\nMoor | 310\n\n"
                "Which farm has the most sheep?\n(A) Hill\n(B) Moor",
                "best = max(rows, key=lambda row: row['Sheep'])\nprint(best['Farm'])",
            ),
        ),
        template="{table}\n\n{question}",
        max_tokens=320,
    ),
    "repair": Prompt(
        instructions="",
        template="That failed:\n{error}\nWrite the whole program again, corrected. Reply with code only.",
    ),
}
