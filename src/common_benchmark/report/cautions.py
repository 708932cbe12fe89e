"""Why a linear model's standard errors and p-values may not hold."""

from collections.abc import Iterator, Sequence

from ..analysis.inference import Coefficient, Inference
from ..core.numerals import number
from ..core.records import Records
from ..core.words import listed
from ..models.linear.fitted import LinearFit

COLLINEAR = 10


def cautions_on(inference: Inference, coefficients: Sequence[Coefficient]) -> Iterator[str]:
    if inference.model.is_penalized:
        yield "Standard errors and p-values are not valid after a penalty, so none are given."
    yield from on_weights(inference.model, inference.records)
    encoding = inference.model.encoding
    if learned := [encoding.terms[position].label for position in encoding.terms_from_outcome]:
        yield (
            f"No standard error or test is given for {listed(learned)}: "
            "the levels were grouped by the outcome, "
            "so even noise would look significant, and lower the AIC. "
            "`benchmark compare` judges it on other records."
        )
    if inference.is_all_held_back:
        yield (
            "The terms are not tested: a prior shrinks every coefficient, so the usual tests are not valid."
        )
    if inference.model.steps:
        yield (
            "The p-values do not hold: the search chose these terms on the same records, "
            "which makes them look too small."
        )
    if collinear := [c.term for c in coefficients if (c.vif or 0) > COLLINEAR]:
        yield (
            f"Variance inflation is over {COLLINEAR} for {listed(collinear, most=6)}. "
            "Other terms say nearly the same, so such a coefficient means little on its own."
        )


def on_weights(model: LinearFit, records: Records) -> Iterator[str]:
    """A family with a dispersion takes up the unit of the weights. The others cannot."""
    if not (model.is_penalized or model.family.has_dispersion or (records.weight == 1).all()):
        yield (
            "The model's intervals and p-values take each weight as a number of records, "
            f"{number(float(records.weight.sum()), 4)} in all. "
            "If the weights are not counts, those do not hold."
        )
