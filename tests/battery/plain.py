"""What a user gets from LightGBM and scikit-learn with no more than their usual settings."""

import warnings

import lightgbm
import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model, metrics, preprocessing, tree

from .shapes import CLASS_FAMILIES

POWERS = {
    "gaussian": 0,
    "poisson": 1,
    "negative_binomial": 1,
    "tweedie": 1.5,
    "gamma": 2,
    "inverse_gaussian": 3,
}
OBJECTIVES = {"gaussian": "regression", "binomial": "binary", "multinomial": "multiclass"}


def score(problem, predicted):
    """On validation: log loss, RMSE, or the family's mean deviance. `predicted` is for every record."""
    held = ~problem.table.is_train.to_numpy()
    table, predicted = problem.table[held], predicted[held]
    if problem.family in CLASS_FAMILIES:
        return metrics.log_loss(
            table.y, predicted, sample_weight=table.weight, labels=range(predicted.shape[1])
        )
    if problem.family != "gaussian" and predicted.min() <= 0:
        return np.inf
    deviance = metrics.mean_tweedie_deviance(
        table.y / table.exposure,
        predicted / table.exposure,
        sample_weight=table.weight * table.exposure,
        power=POWERS[problem.family],
    )
    return deviance**0.5 if problem.family == "gaussian" else deviance


class Plain:
    """Each method gives the predictions of one or more usual settings."""

    def __init__(self, problem):
        self.problem, table = problem, problem.table
        self.has_classes, self.train = problem.family in CLASS_FAMILIES, table.is_train.to_numpy()
        weight = (table.weight * table.exposure)[self.train].to_numpy()
        self.weight, self.y = weight / np.median(weight), (table.y / table.exposure)[self.train].to_numpy()
        self.categories = [name for name in problem.predictors if problem.is_category(name)]
        self.frame = table[problem.predictors].astype(dict.fromkeys(self.categories, "category"))

    def dummies(self, frame):
        numbers = frame.drop(columns=self.categories, errors="ignore")
        filled = frame.fillna(numbers[self.train].median().to_dict())
        columns = pd.concat([filled, numbers.isna().add_suffix(" missing")], axis=1)
        matrix = pd.get_dummies(columns, dummy_na=True).to_numpy(float)
        return matrix[:, np.ptp(matrix[self.train], axis=0) > 0]

    def predictions(self, model, matrix):
        with warnings.catch_warnings(action="ignore"):
            model.fit(matrix[self.train], self.y, sample_weight=self.weight)
        if not self.has_classes:
            return model.predict(matrix) * self.problem.table.exposure.to_numpy()
        chances = np.zeros((len(matrix), self.problem.table.y.max() + 1))
        chances[:, model.classes_.astype(int)] = model.predict_proba(matrix)
        return chances

    def linear(self):
        """On the predictors as they are, with the slight ridge that keeps scikit-learn's solvers safe."""
        matrix = self.dummies(self.frame)
        matrix = preprocessing.StandardScaler().fit(matrix[self.train]).transform(matrix)
        if self.has_classes:
            return [self.predictions(linear_model.LogisticRegression(max_iter=1000), matrix)]
        power = POWERS[self.problem.family]
        alpha = abs(self.y.mean()) ** (2 - power if power else 0) / len(self.y)
        return [
            self.predictions(linear_model.TweedieRegressor(power=power, alpha=alpha, max_iter=1000), matrix)
        ]

    def tree(self):
        """As it comes."""
        kind = tree.DecisionTreeClassifier if self.has_classes else tree.DecisionTreeRegressor
        criterion = "squared_error" if self.problem.family == "gaussian" else "poisson"
        settings = {"criterion": "log_loss" if self.has_classes else criterion, "random_state": 0}
        return self.off_zero([self.predictions(kind(**settings), self.dummies(self.frame))])

    def forest(self, trees=100):
        """As it comes, and with the five records in a leaf that R's forests default to."""
        kind = ensemble.RandomForestClassifier if self.has_classes else ensemble.RandomForestRegressor
        matrix = self.dummies(self.frame)
        found = [self.predictions(kind(trees, min_samples_leaf=n, random_state=0), matrix) for n in (1, 5)]
        return self.off_zero(found)

    def off_zero(self, found):
        """A prediction of zero would have no deviance at all, and make the peer too easy to beat."""
        if self.problem.family == "gaussian":
            return found
        return [0.995 * own + 0.005 * own[self.train].mean(axis=0) for own in found]

    def boosting(self):
        """As it comes, and stopped on a fifth of train and refitted."""
        family, frame = self.problem.family, self.frame[self.train]
        settings = {"objective": OBJECTIVES.get(family, family), "verbose": -1, "num_threads": 1}
        settings["num_class"] = self.problem.table.y.max() + 1 if family == "multinomial" else 1

        def records(rows=slice(None), **more):
            return lightgbm.Dataset(frame[rows], self.y[rows], weight=self.weight[rows], **more)

        held = self.problem.table.group[self.train].to_numpy() % 5 == 4
        fitting = records(~held)
        stopping = {
            "valid_sets": [records(held, reference=fitting)],
            "callbacks": [lightgbm.early_stopping(50, verbose=False)],
        }
        best = lightgbm.train(settings, fitting, 5000, **stopping).best_iteration
        model = lightgbm.train(settings, records(), max(best, 100))
        rates = [model.predict(self.frame, num_iteration=trees, num_threads=1) for trees in (100, best)]
        if family == "binomial":
            return [np.stack([1 - rate, rate], axis=1) for rate in rates]
        return (
            rates if self.has_classes else [rate * self.problem.table.exposure.to_numpy() for rate in rates]
        )
