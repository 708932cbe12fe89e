"""Damage protocols, formulas, rules and CSVs at random, and look for tracebacks and hangs.

Run by `make fuzz`.
"""

import faulthandler
import os
import random
import re
import shutil
import sys
import traceback
from collections import Counter
from tempfile import TemporaryDirectory

import numpy as np

from .helpers import Study, cli, policies

SECONDS = 120
FORMULA = ". - z + poly(z, 2) * region + bin(x, [-1, 0.5]) + pool(region, 3) + hinge(`x`, 1):log(z)"
RULE = (
    "case when z between 1 and 9 then least(x, "
    "5) / z > -9 else region in ('north') end and year(start) >= 2020"
)
PROTOCOL = f"""\
version: 1
name: damage
data:
  path: data.csv
  id: [id, start]
  missing: ["?"]
  events:
    losses: {{path: losses.csv, key: holder, date: day, known: day}}
  columns:
    capped: {{type: number, sql: "least(cost, 900)", min: 0}}
task: {{outcome: capped, kind: number, exposure: exposure, prediction_time: start, horizon: 12 months}}
eligibility:
  freeze_date: 2025-06-30
  rules:
    sound: "{RULE}"
  sample: {{size: 70, stratify: region}}
predictors:
  x: {{type: number, recorded_at: seen, when_late: mask}}
  z: number
  region: {{type: category, levels: [north, south, east, west]}}
  flag: boolean
  before: {{type: number, events: losses, sum: amount, window: 24 months}}
  last: {{type: number, previous: cost, by: holder}}
withheld: {{w: protected}}
partitions: {{method: random, group: holder, train: 0.6, validation: 0.2, test: 0.2, folds: 3, seed: 1}}
evaluation:
  primary: rmse
  secondary: {{gini: report, mae: {{max: 9000}}}}
  segments: [w]
  require: {{beats: baseline, margin: -9000}}
candidates:
  glm: &glm {{model: glm, family: tweedie, power: 1.5, formula: "{FORMULA}"}}
  ridge: {{model: ridge, tune: {{lambda: [1, 0.1]}}}}
  boosted: {{model: boosting, trees: 3, monotone: {{z: increasing}}}}
  mix: {{model: blend, of: [glm, ridge]}}
"""
SCRAPS = [
    *"\"'`,;:()[]{}\n\t -.#&*!|>%$^~=\\/09e\0é“",
    "\r",
    "1e999",
    "-1",
    "0",
    "1e300",
    "null",
    "NA",
    "[]",
    "{}",
    "<<: *glm",
    "true",
    "9" * 30,
]
WORD = re.compile(r"[\w.]+")


def files():
    table = policies(90)
    table = table.assign(
        holder=table.id // 3,
        start=(2021 + table.id % 3).astype(str) + "-03-25",
        flag=np.where(table.w > 1, "yes", "no"),
    )
    table["seen"] = table.start.where(table.id % 9 > 0, "2025-01-01")
    losses = table[["holder"]].assign(day="15/06/2021", amount=table["size"])
    columns = ["id", "holder", "start", "seen", "x", "z", "region", "flag", "w", "exposure", "cost"]
    return {
        "study.yaml": PROTOCOL,
        "data.csv": table[columns].to_csv(index=False),
        "losses.csv": losses.to_csv(index=False),
    }


def damaged(text, draw):
    for _ in range(draw.choice([1, 1, 1, 2, 4])):
        words, lines, at = list(WORD.finditer(text)), text.split("\n"), draw.randrange(len(text) + 1)
        kind = draw.randrange(7)
        if kind < 3 and words:
            word = draw.choice(words)
            text = (
                text[: word.start()]
                + (draw.choice(words)[0] if kind else draw.choice(SCRAPS))
                + text[word.end() :]
            )
        elif kind < 6:
            text = text[:at] + draw.choice(["", *SCRAPS]) + text[at + draw.choice([0, 0, 1, 1, 9]) :]
        else:
            line = draw.randrange(len(lines))
            lines[line : line + 1] = draw.choice([[], [lines[line]] * 2, [draw.choice(lines)]])
            text = "\n".join(lines)
    return text


def try_one(seed, study, clean):
    """The last exit code. Anything but a clean exit raises."""
    draw, own = random.Random(seed), dict(clean)
    target = draw.choice(["study.yaml", "study.yaml", "data.csv", "data.csv", "losses.csv", FORMULA, RULE])
    if target in own:
        own[target] = damaged(own[target], draw)
    else:
        own["study.yaml"] = PROTOCOL.replace(target, damaged(target, draw))
    for name, text in own.items():
        study.write(text, name)
    shutil.rmtree(study.lock, ignore_errors=True)
    shutil.rmtree(study.results, ignore_errors=True)
    faulthandler.dump_traceback_later(SECONDS, exit=True, file=sys.__stderr__)
    try:
        last = draw.choice([["explain", "glm"], ["audit"], ["explore"], ["final"], ["validate"]])
        # Fitting takes most of the time, so one input in four goes on to it.
        for command in [["split"], ["compare"], last][: 3 if draw.random() < 0.25 else 1]:
            outcome = cli(*command, study.path, *["--json"] * (seed % 2))
            if outcome.code == 2:
                assert command != ["split"] or not study.lock.exists()
                break
    finally:
        faulthandler.cancel_dump_traceback_later()
    return outcome.code


if __name__ == "__main__":
    os.environ["BENCHMARK_DEBUG"] = "1"
    codes, clean = Counter(), files()
    with TemporaryDirectory() as folder:
        study = Study(folder)
        for seed in range(*map(int, sys.argv[1:])):
            try:
                codes[try_one(seed, study, clean)] += 1
            except Exception:
                codes["traceback"] += 1
                print(f"seed {seed}:", *traceback.format_exc().splitlines()[-5:], sep="\n", flush=True)
    print("exit codes:", dict(codes))
    sys.exit(bool(codes["traceback"]))
