"""Keep the test records' outcomes from every command but `final`."""

from dataclasses import replace

import numpy as np

from ..cohort.cohort import Cohort
from ..core.records import Category
from ..partitions.split import GAP, TEST, Split


def sealed(cohort: Cohort, split: Split) -> Cohort:
    """What is not there cannot leak."""
    records, hidden = cohort.records, np.isin(split.partition, (TEST, GAP))
    outcome = records.outcome.copy()
    outcome[hidden] = np.nan
    hindsight = {
        name: c if isinstance(c, Category) else np.where(hidden, np.nan, c)
        for name, c in records.hindsight.items()
    }
    return replace(cohort, records=replace(records, outcome=outcome, hindsight=hindsight))
