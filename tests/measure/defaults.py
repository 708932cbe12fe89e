"""The forest's and boosting's defaults against scikit-learn's, on public data. Run by `make defaults`."""

from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn import ensemble, metrics

from ..helpers import ROOT, SHARED, Study

SEEDS = 3
# For each file: its outcome, the kind, and the columns that are not predictors.
FILES = {
    ROOT / "sample_data" / "rand_hie.csv": ("meddol", "number", ["zper"]),
    SHARED / "data" / "Wage.csv": ("wage", "number", ["logwage", "region"]),
    SHARED / "data" / "Credit.csv": ("Balance", "number", ["ID"]),
    SHARED / "data" / "Carseats.csv": ("Sales", "number", []),
    SHARED / "data" / "Hitters.csv": ("Salary", "number", ["Player"]),
    SHARED / "data" / "Default.csv": ("default", "binary", []),
    SHARED / "data" / "patient_length_of_stay.csv": ("days", "number", []),
    SHARED / "data" / "dataCar.csv.gz": ("clm", "binary", ["numclaims", "claimcst0", "X_OBSTAT_"]),
}


def scikit_learn(design, y, train, is_binary):
    """The best validation score among sensible settings, which flatters the peer."""
    forest, boosting = (
        ensemble.RandomForestRegressor,
        ensemble.HistGradientBoostingClassifier if is_binary else ensemble.HistGradientBoostingRegressor,
    )
    rivals = {
        "forest": [
            forest(200, min_samples_leaf=leaf, max_features=share, n_jobs=-1, random_state=0)
            for leaf, share in ((5, 1 / 3), (20, 1 / 3), (5, 1.0))
        ],
        "boosting": [
            boosting(
                early_stopping=True, max_iter=1000, learning_rate=0.05, max_leaf_nodes=leaves, random_state=0
            )
            for leaves in (8, 31)
        ],
    }

    def score(model):
        model.fit(design[train], y[train])
        predicted = (
            model.predict_proba(design[~train])[:, 1]
            if hasattr(model, "predict_proba")
            else model.predict(design[~train])
        )
        return metrics.root_mean_squared_error(y[~train], predicted)

    return {name: [score(model) for model in models] for name, models in rivals.items()}


def ratios(path, outcome, kind, unused):
    table = pd.read_csv(path).dropna(subset=outcome).reset_index(drop=True)
    person = pd.factorize(table.get("zper", table.index))[0]  # a panel is split by person
    table = table.drop(columns=unused)
    y = table.pop(outcome).replace({"Yes": 1, "No": 0}).astype(float)
    types = {
        name: "number" if pd.api.types.is_numeric_dtype(column) else "category"
        for name, column in table.items()
    }
    ours, theirs = [], []
    for seed in range(SEEDS):
        train = np.random.default_rng(seed).random(len(y))[person] < 0.7
        with TemporaryDirectory() as folder:
            found = Study(
                folder,
                table.assign(
                    id=table.index,
                    person=person,
                    y=y.astype(int) if kind == "binary" else y,
                    part=np.where(train, "train", "validation"),
                ),
                task={"outcome": "y", "kind": kind},
                predictors=types,
                partitions={"method": "column", "column": "part", "group": "person"},
                candidates={name: {"model": name} for name in ("forest", "boosting")},
            ).compare("--no-cache")
        ours.append({name: found[name]["scores"]["rmse"] for name in ("forest", "boosting")})
        theirs.append(scikit_learn(pd.get_dummies(table, dtype=float).to_numpy(), y, train, kind == "binary"))
    return {
        name: np.mean([own[name] for own in ours]) / np.mean([own[name] for own in theirs], axis=0).min() - 1
        for name in ours[0]
    }


if __name__ == "__main__":
    print(
        "RMSE against scikit-learn's best setting; "
        "below zero is better\n\n| data | forest | boosting |\n|---|---:|---:|"
    )
    for path, described in FILES.items():
        if path.exists():
            print(
                f"| {path.name.split('.')[0]} | "
                f"{' | '.join(f'{ratio:+.1%}' for ratio in ratios(path, *described).values())} |",
                flush=True,
            )
