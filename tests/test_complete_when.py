"""An outcome is complete if its window has ended by `freeze_date`, or if `complete_when` holds."""

import pandas as pd
import pytest

FREEZE = "2024-06-30"
TIMED = {"outcome": "y", "kind": "number", "prediction_time": "start", "horizon": "12 months"}
# Windows end before the freeze date, on it, and on the day after. Each comes with every status.
RECORDS = pd.DataFrame(
    [
        (1, "2023-01-01", "closed"),
        (2, "2023-01-01", "open"),
        (3, "2023-01-01", None),
        (4, "2023-06-30", "closed"),
        (5, "2023-06-30", "open"),
        (6, "2023-06-30", None),
        (7, "2023-07-01", "closed"),
        (8, "2023-07-01", "open"),
        (9, "2023-07-01", None),
    ],
    columns=["id", "start", "status"],
).assign(x=range(9), y=[3, 1, 4, 1, 5, 9, 2, 6, 5], part="train")
CLOSED = "status = 'closed'"


def split(study, eligibility, records=RECORDS, task=TIMED):
    """The flow's steps as (name, excluded, unknown, remaining), and the ids that are kept."""
    own = study(
        records,
        task=task,
        eligibility=eligibility,
        predictors={"x": "number"},
        partitions={"method": "column", "column": "part"},
    )
    steps = [(s["name"], s["excluded"], s["unknown"], s["remaining"]) for s in own.ok("split")["steps"]]
    return steps, sorted(own.partitions().id)


@pytest.mark.parametrize(
    ("eligibility", "kept", "unknown"),
    [
        ({"complete_when": CLOSED}, [1, 4, 7], 3),
        ({"freeze_date": FREEZE}, [1, 2, 3, 4, 5, 6], 0),
        ({"freeze_date": FREEZE, "complete_when": CLOSED}, [1, 2, 3, 4, 5, 6, 7], 1),
        ({"complete_when": "status <> 'open'"}, [1, 4, 7], 3),
        ({"complete_when": "coalesce(status, 'closed') = 'closed'"}, [1, 3, 4, 6, 7, 9], 0),
        ({"freeze_date": FREEZE, "complete_when": "status is null"}, [1, 2, 3, 4, 5, 6, 9], 0),
    ],
    ids=["alone", "freeze date alone", "either", "null is not true", "null filled in", "null asked for"],
)
def test_complete_records_are_kept(study, eligibility, kept, unknown):
    steps, found = split(study, eligibility)
    assert found == kept
    assert steps[0] == ("outcome complete", 9 - len(kept), unknown, len(kept))


def test_it_needs_no_prediction_time(study):
    steps, kept = split(study, {"complete_when": CLOSED}, task={"outcome": "y", "kind": "number"})
    assert (steps[0], kept) == (("outcome complete", 6, 3, 3), [1, 4, 7])


def test_it_comes_before_the_other_steps(study):
    """Record 2 fails all three steps, and is counted under the first."""
    records = RECORDS.assign(y=RECORDS.y.mask(RECORDS.id.isin([2, 4])))
    eligibility = {"complete_when": "coalesce(status, '') <> 'open'", "rules": {"later": "x >= 2"}}
    steps, kept = split(study, eligibility, records)
    assert steps == [("outcome complete", 3, 0, 6), ("outcome present", 1, 0, 5), ("later", 1, 0, 4)]
    assert kept == [3, 6, 7, 9]


def test_the_lock_tells_unknown_from_incomplete(study, tmp_path):
    split(study, {"freeze_date": FREEZE, "complete_when": CLOSED})
    excluded = pd.read_csv(tmp_path / "study.lock" / "excluded.csv")
    assert dict(zip(excluded.id, excluded.reason, strict=True)) == {
        8: "outcome complete",
        9: "outcome complete (unknown)",
    }
