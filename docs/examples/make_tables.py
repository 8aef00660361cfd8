"""Writes the made-up tables that the manual uses into the current folder."""

import csv
import math
import random
from collections.abc import Iterable, Iterator
from datetime import date, timedelta

Row = list[object]
draw = random.Random(1)


def plays() -> Iterator[Row]:
    """Each listener plays mostly one genre, and above all its first songs."""
    genres = ["folk", "jazz", "metal", "opera", "soul"]
    for user in range(1000):
        own = genres[user % len(genres)]
        songs = {
            f"{own if draw.random() < 0.9 else draw.choice(genres)}-{1 + int(100 * draw.random() ** 2)}"
            for _ in range(25)
        }
        yield from ([f"u{user}", song, 1 + int(draw.expovariate(0.2))] for song in sorted(songs))


def customers() -> Iterator[Row]:
    """Young customers, and those who complain or have the basic plan, leave more often."""
    for _ in range(4000):
        age, complaints = draw.randint(18, 80), int(draw.expovariate(0.7))
        plan = draw.choice(["basic", "family", "premium"])
        joined = date(2020, 1, 1) + timedelta(days=draw.randrange(1500))
        log_odds = 0.5 - 0.07 * age + 0.9 * complaints + (1.5 if plan == "basic" else 0)
        leaves = draw.random() < 1 / (1 + math.exp(-log_odds))
        yield [age if draw.random() > 0.05 else "", plan, joined, complaints, "yes" if leaves else "no"]


def wings() -> Iterator[Row]:
    """The forces on a wing, from its angle of attack and its speed."""
    for _ in range(4000):
        angle, speed = draw.uniform(0, 15), draw.uniform(20, 80)
        coefficient = 0.2 + 6 * math.radians(angle)
        lift, drag = coefficient * speed**2, (0.02 + 0.05 * coefficient**2) * speed**2
        yield [round(value, 2) for value in (angle, speed, lift, drag)]


def reactions() -> Iterator[Row]:
    """A rate by Arrhenius's law, which spans twelve decades, and its derivative by the temperature."""
    for _ in range(2000):
        temperature, fuel = draw.uniform(300, 1500), 10 ** draw.uniform(-4, 0)
        rate = 1e9 * fuel * math.exp(-7000 / temperature)
        yield [f"{value:.7g}" for value in (temperature, fuel, rate, rate * 7000 / temperature**2)]


def write(name: str, header: list[str], rows: Iterable[Row]) -> None:
    with open(name, "w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])
    print(f"wrote {name}")


write("plays.csv", ["user", "song", "plays"], plays())
write("customers.csv", ["age", "plan", "joined", "complaints", "churn"], customers())
write("wings.csv", ["angle", "speed", "lift", "drag"], wings())
write("reactions.csv", ["T", "fuel", "rate", "slope"], reactions())
