"""Write renewals.csv: invented motor renewals, the same on every run.

usage: python sample_data/make_renewals.py [FILE]
"""

import csv
import math
import random
import sys
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

SEED, POLICYHOLDERS = 2025, 5000
DRAWN = date(2025, 6, 30)
REGIONS = {"city": 1.45, "suburb": 1.1, "town": 0.9, "country": 0.7}
HEADER = (
    "policy_id,policyholder,renewal_date,usage,age,gender,region,vehicle_age,prior_cost,"
    "telemetry,telemetry_date,claim_cost,next_year_cost"
)


def yearly_cost(draw: random.Random, frequency: float, vehicle_age: int) -> int:
    cost, elapsed = 0.0, draw.expovariate(frequency)
    while elapsed < 1:
        cost += draw.gammavariate(2.5, 700 * math.exp(-0.03 * vehicle_age))
        elapsed += draw.expovariate(frequency)
    return round(cost)


def renewals(draw: random.Random, holder: int) -> Iterator[list[object]]:
    age, region = int(draw.triangular(16, 85, 32)), draw.choice(list(REGIONS))
    gender, usage = draw.choice("FM"), "private" if draw.random() < 0.93 else "business"
    care, vehicle_age = draw.gauss(0, 1), draw.randrange(15)
    first = date(draw.randint(2021, 2024), draw.randint(1, 12), draw.randint(1, 28))
    years = draw.randint(1, 4)

    def frequency(year: int) -> float:
        young, old = max(25 - age - year, 0), max(age + year - 70, 0)
        return (
            0.3
            * REGIONS[region]
            * math.exp(young * (0.16 if region == "city" else 0.09) + 0.04 * old - 0.5 * care)
        )

    costs = {year: yearly_cost(draw, frequency(year), vehicle_age + year) for year in range(-1, years + 1)}
    for year in range(years):
        day = first.replace(year=first.year + year)
        if day > DRAWN:
            return
        # One reading in eight arrives after the renewal, and by then it shows that year's crashes.
        delay = draw.randint(20, 200) if draw.random() < 0.125 else -draw.randint(1, 60)
        telemetry = round(70 + 10 * care + draw.gauss(0, 5) - 25 * (delay > 0 and costs[year] > 0), 1)
        reading = [telemetry, day + timedelta(delay)] if day + timedelta(delay) <= DRAWN else ["", ""]
        so_far = round(costs[year] * min((DRAWN - day).days / 365, 1))
        next_year = costs[year + 1] if day.replace(year=day.year + 2) <= DRAWN else ""
        who = [f"P{holder:05}", f"H{holder:04}", day, usage, age + year, gender, region]
        yield [*who, vehicle_age + year, costs[year - 1], *reading, so_far, next_year]


def main(path: Path) -> None:
    draw = random.Random(SEED)
    rows = [row for holder in range(1, POLICYHOLDERS + 1) for row in renewals(draw, holder)]
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(HEADER.split(","))
        writer.writerows(sorted(rows, key=lambda row: (str(row[2]), str(row[0]))))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("renewals.csv"))
