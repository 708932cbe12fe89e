"""What an expert would script for each kind of candidate, on an export of the same partitions and folds."""

import multiprocessing
import os
import resource
import shutil
import signal
import subprocess
import time
import warnings
from pathlib import Path

import glum
import lightgbm
import numpy as np
import pandas as pd
from interpret import glassbox
from sklearn import ensemble, linear_model, metrics, model_selection, tree

IN_R = ("glmnet", "step", "bam")
POWERS = {"gaussian": 0, "poisson": 1, "tweedie": 1.5}
PEERS = {
    "glm": ("glum", "scikit-learn"),
    "search": ("step",),
    "lasso": ("glmnet", "glum cv"),
    "tree": ("scikit-learn tree",),
    "forest": ("scikit-learn forest",),
    "boosting": ("lightgbm on one fold",),
}


class Task:
    def __init__(self, folder, family):
        train, held = (pd.read_csv(folder / f"{name}.csv") for name in ("train", "validation"))
        both = pd.concat([train, held]).filter(regex="^[xc]")
        self.both = both.astype({name: "category" for name in both if name[0] == "c"})
        self.folder, self.family, self.size = folder, family, len(train)
        self.weight = train.e.to_numpy() if "e" in train else None
        self.y, self.held_exposure = (train.y / train.get("e", 1)).to_numpy(), np.asarray(held.get("e", 1))
        self.folds = list(model_selection.PredefinedSplit(train.fold).split())

    def fit(self, model, table):
        model.fit(table[: self.size], self.y, sample_weight=self.weight)
        held = table[self.size :]
        return model.predict_proba(held)[:, 1] if hasattr(model, "predict_proba") else model.predict(held)

    def coded(self):
        return self.both.apply(lambda column: column.cat.codes if column.name[0] == "c" else column).to_numpy(
            "f"
        )

    def run(self, peer):
        classes, family = (
            self.family == "binomial",
            "tweedie (1.5)" if self.family == "tweedie" else self.family,
        )
        if peer == "glum":
            return self.fit(
                glum.GeneralizedLinearRegressor(family=family, alpha=0, drop_first=True), self.both
            )
        if peer == "glum cv":
            settings = {
                "l1_ratio": 1,
                "n_alphas": 100,
                "min_alpha_ratio": 1e-4,
                "scale_predictors": True,
                "drop_first": True,
            }
            return self.fit(
                glum.GeneralizedLinearRegressorCV(family=family, cv=self.folds, **settings), self.both
            )
        if peer == "scikit-learn":
            model = linear_model.TweedieRegressor(
                power=POWERS.get(self.family), alpha=0, solver="newton-cholesky"
            )
            model = linear_model.LogisticRegression(C=np.inf, solver="newton-cholesky") if classes else model
            return self.fit(model, pd.get_dummies(self.both, drop_first=True, dtype=float))
        if peer == "explainable boosting":
            model = glassbox.ExplainableBoostingRegressor(
                objective="poisson_deviance", outer_bags=2, n_jobs=2
            )
            return self.fit(model, self.both)
        if peer == "scikit-learn forest":
            kind = ensemble.RandomForestClassifier if classes else ensemble.RandomForestRegressor
            return self.fit(
                kind(100, min_samples_leaf=20, max_features=0.5, n_jobs=-1, random_state=0), self.coded()
            )
        if peer == "scikit-learn tree":
            model = tree.DecisionTreeRegressor(
                criterion="squared_error" if self.family == "gaussian" or classes else "poisson",
                min_samples_leaf=50,
            )
            grid = {"max_leaf_nodes": [2, 4, 8, 16, 32, 64, 128, 256]}
            return self.fit(model_selection.GridSearchCV(model, grid, cv=self.folds, n_jobs=-1), self.coded())
        return self.boosted()

    def records(self, rows, **more):
        weight = None if self.weight is None else self.weight[rows]
        return lightgbm.Dataset(self.both[: self.size].iloc[rows], self.y[rows], weight=weight, **more)

    def boosted(self):
        objective = {"gaussian": "regression", "binomial": "binary"}.get(self.family, self.family)
        settings, every = (
            {"objective": objective, "min_data_in_leaf": 100, "verbose": -1},
            self.records(slice(None)),
        )
        stopping, fitting = [lightgbm.early_stopping(50, verbose=False)], self.records(self.folds[-1][0])
        held = [self.records(self.folds[-1][1], reference=fitting)]
        trees = lightgbm.train(settings, fitting, 5000, valid_sets=held, callbacks=stopping).best_iteration
        return lightgbm.train(settings, every, trees).predict(self.both[self.size :])


def _timed(folder, family, peer, ready, answer):
    os.setsid()
    warnings.simplefilter("ignore")
    if peer in IN_R:
        ready.set()
        script = Path(__file__).with_suffix(".R")
        seconds = float(
            subprocess.check_output(["Rscript", script, folder, family, peer], stderr=subprocess.DEVNULL)
        )
        predicted, whose = np.loadtxt(folder / "predictions.txt"), resource.RUSAGE_CHILDREN
    else:
        task = Task(folder, family)
        ready.set()
        start = time.perf_counter()
        predicted, whose = task.run(peer) * task.held_exposure, resource.RUSAGE_SELF
        seconds = time.perf_counter() - start
    answer.send((seconds, predicted, resource.getrusage(whose).ru_maxrss / 1e6))


def is_available(peer, family):
    return peer not in IN_R or (family != "tweedie" and shutil.which("Rscript"))


def quickest_for(name, family):
    """Either of a GLM's peers may be the quicker. Other models have theirs in order."""
    available = [peer for peer in PEERS[name] if is_available(peer, family)]
    return available if name == "glm" else available[:1]


def time_peer(folder, family, peer, observed, limit):
    """Seconds of fitting and predicting, the score, and peak GB. None if it is not done within the limit."""
    context = multiprocessing.get_context("fork")
    ready, (ours, theirs) = context.Event(), context.Pipe()
    child = context.Process(target=_timed, args=(folder, family, peer, ready, theirs))
    child.start()
    ready.wait(600)
    reading = 2 + os.path.getsize(folder / "train.csv") / 4e6 if peer in IN_R else 0
    try:
        found = ours.recv() if ours.poll(limit + reading) else None
    finally:
        os.killpg(child.pid, signal.SIGKILL)
        child.join()
    if found is None:
        return None
    seconds, predicted, memory = found
    if family == "binomial":
        return seconds, metrics.log_loss(observed, predicted), memory
    floor = 1e-10 if POWERS[family] else -np.inf
    return (
        seconds,
        metrics.mean_tweedie_deviance(observed, np.maximum(predicted, floor), power=POWERS[family]),
        memory,
    )
