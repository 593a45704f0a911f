"""Write questions.jsonl.gz: 250 model-written questions in each of 8 subjects."""

import gzip
import json
import random
import string
import tomllib
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path

HERE = Path(__file__).parent
FACTS = tomllib.loads((HERE / "facts.toml").read_text(encoding="utf-8"))
PER_SUBJECT = 250
LETTERS = "ABCD"

Draft = tuple[str, str, Iterable[str]]
"""A sentence to complete, its right ending, and a pool from which three wrong ones are drawn."""


def items(name: str) -> list[str]:
    return [item.strip() for item in FACTS[name].split(";")]


def table(name: str) -> list[list[str]]:
    return [row.split(",") for row in items(name)]


def geography(rng: random.Random) -> Iterator[Draft]:
    rows = table("countries")
    for country, capital, continent in rows:
        near = [row for row in rows if row[2] == continent]
        yield f"The capital of {country} is", capital, [row[1] for row in near]
        yield f"{capital} is the capital of", country, [row[0] for row in near]
        yield f"{capital} is on the continent of", continent, [row[2] for row in rows]


def chemistry(rng: random.Random) -> Iterator[Draft]:
    rows = table("elements")
    for place, (name, symbol, number) in enumerate(rows):
        names, symbols, _ = zip(*rows[max(0, place - 5) : place + 6], strict=True)
        yield f"The chemical symbol of {name} is", symbol, symbols
        yield f"{symbol} is the symbol of the element", name, names
        yield f"Element number {number} is", name, names


def vocabulary(rng: random.Random) -> Iterator[Draft]:
    rows = table("words")
    for word, synonym, opposite in rows:
        # A trap is offered: the synonym when the opposite is asked for, and the reverse.
        others = rng.sample([row[2] for row in rows if row[0] != word], 2)
        yield f"The opposite of {word} is", opposite, [synonym, *others]
        yield f"Another word for {word} is", synonym, [opposite, *others]
        yield f"The opposite of {opposite} is", word, [row[0] for row in rows]


def grammar(rng: random.Random) -> Iterator[Draft]:
    for forms in table("verbs"):
        verb, past, participle, third_person, ing_form = forms
        yield f"Today I {verb}. Yesterday I", past, forms
        yield f"They {verb}. They have often", participle, forms
        yield f"In the present tense, I {verb} and she", third_person, forms
        yield f"They {verb}. They keep", ing_form, forms
        yield f"Yesterday I {past}. Tomorrow I will", verb, forms


def translation(rng: random.Random) -> Iterator[Draft]:
    rows = table("translations")
    for row, (column, language) in product(rows, enumerate(["French", "German", "Spanish"], 1)):
        yield f"The {language} word for {row[0]} is", row[column], [other[column] for other in rows]
        yield f"The {language} word {row[column]} means", row[0], [o[0] for o in rows]


def arithmetic(rng: random.Random) -> Iterator[Draft]:
    words = items("numbers")
    for a, b in product(range(1, 16), range(11)):
        for sign, result in [("plus", a + b), ("minus", a - b), ("times", a * b)]:
            if 0 <= result <= 20:
                near = words[max(0, result - 4) : result + 5]
                yield f"{words[a].title()} {sign} {words[b]} equals", words[result], near


def sequences(rng: random.Random) -> Iterator[Draft]:
    series = {
        "day": items("days") * 2,
        "month": items("months") * 2,
        "letter": list(string.ascii_uppercase),
        "number": items("numbers"),
    }
    for kind, terms in series.items():
        for at in range(3, len(terms) - 1):
            near = terms[max(0, at - 5) : at + 5]
            run = terms[at - 3 : at + 1]
            yield f"The {kind} after {terms[at]} is", terms[at + 1], near
            yield f"The {kind} before {terms[at]} is", terms[at - 1], near
            yield f"In order: {', '.join(run[:3])},", run[3], near
            yield f"Backwards: {', '.join(run[:0:-1])},", run[0], near
            yield f"Between {run[1]} and {run[3]} comes", run[2], near


def reading(rng: random.Random) -> Iterator[Draft]:
    for _ in range(PER_SUBJECT):
        who, things, colors, places = (
            rng.sample(items(name), 4) for name in ("names", "things", "colors", "places")
        )
        a, b, c, _ = who
        pick = rng.randrange(2)
        story = f"The {things[0]} is {colors[0]}. The {things[1]} is {colors[1]}."
        yield f"{story} The color of the {things[pick]} is", colors[pick], colors
        story = f"{a} is in the {places[0]}. {b} is in the {places[1]}."
        yield f"{story} The one in the {places[pick]} is", who[pick], who
        story = f"{a} gave {b} a {things[0]}. {b} gave it to {c}."
        yield f"{story} Its {['first', 'last'][pick]} owner is", [a, c][pick], who
        story = f"{a} is older than {b}. {b} is older than {c}."
        yield f"{story} The {['oldest', 'youngest'][pick]} is", [a, c][pick], who


SUBJECTS = [arithmetic, chemistry, geography, grammar, reading, sequences, translation, vocabulary]


def questions() -> Iterator[dict[str, object]]:
    for turn, subject in enumerate(SUBJECTS):
        rng = random.Random(subject.__name__)
        drafts = list({draft[0]: draft for draft in subject(rng)}.values())
        # 250 is no multiple of 4, so the count runs on across subjects to come out even.
        places = [(turn * PER_SUBJECT + n) % len(LETTERS) for n in range(PER_SUBJECT)]
        rng.shuffle(places)
        for number, (text, right, pool) in enumerate(rng.sample(drafts, PER_SUBJECT)):
            options = rng.sample(sorted(set(pool) - {right}), len(LETTERS) - 1)
            options.insert(places[number], right)
            yield {
                "question_id": f"{subject.__name__}-{number:03}",
                "subject": subject.__name__,
                "question": text,
                "options": options,
                "gold": LETTERS[places[number]],
            }


if __name__ == "__main__":
    lines = "".join(json.dumps(question, ensure_ascii=False) + "\n" for question in questions())
    (HERE / "questions.jsonl.gz").write_bytes(gzip.compress(lines.encode(), mtime=0))
