"""Events and `previous`, against plain loops over random small files."""

import numpy as np
import pandas as pd
import pytest

FREEZE, YEAR = pd.Timestamp("2024-06-30"), pd.DateOffset(months=12)
SECTIONS = {
    "data": {
        "id": ["holder", "start"],
        "events": {"claims": {"path": "claims.csv", "key": "holder", "date": "day", "known": "reported"}},
        "columns": {
            "cost": {"type": "number", "events": "claims", "sum": "least(amount, 80)"},
            "doubled": {"type": "number", "sql": "2 * cost"},
        },
    },
    "task": {"outcome": "cost", "kind": "number", "prediction_time": "start", "horizon": "12 months"},
    "eligibility": {"freeze_date": "2024-06-30", "rules": {"kept": "kept"}},
    "predictors": {
        "recent": {"type": "number", "events": "claims", "window": "18 months"},
        "last_cost": {"type": "number", "previous": "doubled", "by": "holder"},
        "score": {"type": "number", "recorded_at": "scored"},
        "last_score": {"type": "number", "previous": "score", "by": "holder"},
    },
    "partitions": {"method": "random", "train": 1, "group": "holder"},
}


def random_files(seed):
    """Dates are the first or last of a month, so that many fall exactly on the end of a window."""
    draw = np.random.default_rng(seed)

    def after(day, most):
        return (
            day
            + pd.DateOffset(months=int(draw.integers(0, most)))
            - pd.Timedelta(days=int(draw.random() < 0.2))
        )

    records = [
        {
            "holder": f"H{holder}",
            "start": start,
            "kept": draw.random() < 0.8,
            "score": int(draw.integers(99)),
            "scored": after(start - YEAR, 30),
        }
        for holder in range(6)
        for first in [after(pd.Timestamp("2020-01-01"), 5)]
        for start in (first + YEAR * year for year in range(5) if draw.random() < 0.8)
    ]
    days = [after(pd.Timestamp("2019-01-01"), 70) for _ in range(80)]
    claims = [
        {
            "holder": f"H{draw.integers(7)}",
            "day": day,
            "reported": after(day, 15),
            "amount": int(draw.integers(100)),
        }
        for day in days
    ]
    return pd.DataFrame(records).sample(frac=1, random_state=seed), pd.DataFrame(claims)


def by_loop(records, claims):
    def amounts(holder, opens, closes, known_by):
        return [
            min(c.amount, 80)
            for c in claims.itertuples()
            if c.holder == holder and opens <= c.day < closes and c.reported <= known_by
        ]

    for r in records.sort_values(["holder", "start"]).itertuples():
        if r.kept and r.start + YEAR <= FREEZE:
            last = next(
                (p for p in records.itertuples() if p.holder == r.holder and p.start + YEAR == r.start), None
            )
            yield [
                len(amounts(r.holder, r.start - pd.DateOffset(months=18), r.start, r.start)),
                2 * sum(amounts(r.holder, last.start, r.start, r.start)) if last else np.nan,
                r.score if r.scored <= r.start else np.nan,
                last.score if last and last.scored <= r.start else np.nan,
                sum(amounts(r.holder, r.start, r.start + YEAR, FREEZE)),
            ]


def seen(study, records, claims, **sections):
    own = study(records, **(SECTIONS | sections))
    own.write(claims, "claims.csv")
    return own.seen()


@pytest.mark.parametrize("seed", range(12))
def test_matches_a_plain_loop(study, seed):
    records, claims = random_files(seed)
    np.testing.assert_array_equal(seen(study, records, claims).iloc[:, 2:], list(by_loop(records, claims)))


@pytest.mark.parametrize("seed", range(6))
def test_nothing_known_later_changes_a_predictor(study, seed):
    records, claims = random_files(seed)
    before = seen(study, records, claims)
    moment = pd.Timestamp(before.start.sort_values().iloc[len(before) // 2])
    later = claims[claims.reported > moment].assign(amount=77)
    rewritten = records.assign(score=records.score.mask(records.scored > moment, -1))
    after = seen(study, rewritten, pd.concat([claims[claims.reported <= moment], later, later]))
    early = pd.to_datetime(before.start) <= moment
    assert before[early].drop(columns="outcome").equals(after[early].drop(columns="outcome"))
    assert not before.equals(after)


@pytest.fixture
def own(study):
    records, claims = random_files(0)
    made = study(records, **SECTIONS)
    made.write(claims, "claims.csv")
    made.records, made.claims = records, claims
    return made


def test_events_are_in_the_fingerprint_whatever_their_order(own):
    assert (
        f"{(own.claims.holder == 'H6').sum()} events in claims.csv match no record"
        in own.ok("split")["warnings"][0]
    )
    own.write(own.claims[::-1], "claims.csv")
    own.ok("split", "--check")
    own.write(own.claims.assign(amount=own.claims.amount + 1), "claims.csv")
    assert "events claims changed" in own.refused("compare", code=3)


def test_history_needs_the_group(own):
    assert "group: [holder]" in own.edit(partitions={"method": "random", "train": 1}).refused()


def test_outcome_window_is_never_a_predictor(own):
    assert (
        "summed over the outcome window"
        in own.edit(predictors={"n": {"type": "number", "events": "claims"}}).refused()
    )


def test_bad_event_has_its_line(own):
    own.write(own.claims.assign(day=own.claims.day.mask(own.claims.index == 4)), "claims.csv")
    assert "claims.csv:6: day: this event has no date" in own.refused()


def test_missing_amount_is_not_taken_for_zero(study):
    data = {
        "events": {"c": {"path": "claims.csv", "key": "id"}},
        "columns": {"y": {"type": "number", "events": "c", "sum": "least(amount, 9)"}},
    }
    own = study(
        "id,x\n1,1\n2,1\n3,1\n",
        data=data,
        predictors={"x": "number"},
        partitions={"method": "random", "train": 1},
    )
    own.write("id,amount\n1,5\n1,20\n2,\n", "claims.csv")
    assert own.seen().set_index("id").outcome.to_dict() == {"1": 14, "3": 0}


def test_two_previous_records_are_refused(own):
    own.write(pd.concat([own.records.assign(n=1), own.records.assign(n=2)]))
    assert "previous record is not clear" in own.edit(data={"id": ["holder", "start", "n"]}).refused()


def test_new_records_take_their_history_from_the_study(study):
    table = pd.DataFrame(
        {"id": range(40), "holder": np.arange(40) // 4, "start": [f"{2020 + i % 4}-01-01" for i in range(40)]}
    )
    table["y"] = table.holder * 10 + table.id % 4
    own = study(
        table,
        task=SECTIONS["task"] | {"outcome": "y"},
        eligibility={"freeze_date": "2024-06-30"},
        partitions=SECTIONS["partitions"],
        predictors={"last": {"type": "number", "previous": "y", "by": "holder"}},
    )
    own.ok("split")
    found = own.ok(
        "predict", "--candidate", "glm", own.write("id,holder,start\n99,7,2024-01-01\n", "new.csv")
    )
    assert found["predictions"] == [{"id": "99", "prediction": pytest.approx(74)}]


def test_newer_records_need_their_own_events(own):
    own.ok("split")
    newer = own.write(
        own.records.assign(holder="new " + own.records.holder, score=own.records.score + 0.5), "newer.csv"
    )
    claims = own.write(own.claims.assign(holder="new " + own.claims.holder), "newer-claims.csv")
    arguments = ["monitor", newer, "--candidate", "glm", "--freeze-date", "2026-01-01"]
    assert "--events claims=FILE" in own.refused(*arguments)
    found = own.run(*arguments, "--events", f"claims={claims}", "--json").json
    assert found["records"] == own.records.kept.sum() and found["candidates"][0]["scores"]["mae"] > 0
    quote = own.write("holder,start,score,scored\nH1,2025-06-01,1,2025-01-01\n", "quote.csv")
    assert "--events claims=FILE" in own.refused("predict", quote)
    assert (
        len(own.ok("predict", quote, "--events", f"claims={own.folder / 'claims.csv'}")["predictions"]) == 1
    )


@pytest.mark.parametrize(("ours", "theirs"), [("{}", "{}.0"), ("{}.0", "{}")])
def test_a_key_links_files_with_or_without_a_point(study, ours, theirs):
    own = study(
        "id,x\n" + "".join(f"{ours.format(i)},{i % 2}\n" for i in (1, 2, 10)),
        data={
            "events": {"claims": {"path": "claims.csv", "key": "id"}},
            "columns": {"y": {"type": "number", "events": "claims"}},
        },
        predictors={"x": "number"},
        partitions={"method": "random", "train": 1},
    )
    own.write("id,amount\n" + "".join(f"{theirs.format(i)},5\n" for i in (1, 10, 10)), "claims.csv")
    assert own.seen().outcome.tolist() == [1, 0, 2]
