"""statsmodels, loaded when a test uses it. Without it, only those tests are skipped."""

import pytest


class _OnUse:
    def __init__(self, module):
        self._module = module

    def __getattr__(self, name):
        if name.startswith("_"):  # pytest looks these up as it collects
            raise AttributeError(name)
        return getattr(pytest.importorskip(self._module), name)


sm, smf = _OnUse("statsmodels.api"), _OnUse("statsmodels.formula.api")
influence = _OnUse("statsmodels.stats.outliers_influence")
