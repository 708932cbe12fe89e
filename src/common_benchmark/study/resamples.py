"""The fits that a study makes: on which rows, and which rows they score."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.records import Array
from ..partitions.resample import Resample
from ..partitions.split import TRAIN, VALIDATION, Split


@dataclass(frozen=True, eq=False)
class Resamples:
    split: Split
    fits_validation_finally: bool

    @cached_property
    def on_train(self) -> Resample:
        """Fit on train, and score validation if there is one."""
        return Resample(self.split.rows(TRAIN), self.split.folds, self.split.rows(VALIDATION))

    @cached_property
    def compared(self) -> list[Resample]:
        """The fits whose predictions are compared: one, or with no validation, one for each fold."""
        return [self.on_train] if len(self.on_train.score) else self.on_train.out_of_fold()

    @property
    def for_comparing(self) -> list[Resample]:
        """Those, after the fit on all of train, which describes a candidate."""
        return list(dict.fromkeys([self.on_train, *self.compared]))

    def final(self, score: Array) -> Resample:
        """With `train+validation`, settings are still chosen on the folds of train."""
        train, folds = self.on_train.fit, self.split.folds
        if not self.fits_validation_finally:
            return Resample(train, folds, score)
        fit = self.split.rows(TRAIN, VALIDATION)
        return Resample(fit, folds.spread_over(len(fit), np.searchsorted(fit, train)), score)

    @cached_property
    def in_use(self) -> Resample:
        """For new records. A fit on train alone is the comparison's own, and so is in the cache."""
        return self.final(np.arange(0)) if self.fits_validation_finally else self.on_train
