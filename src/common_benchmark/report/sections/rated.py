"""The candidate whose relativities the exhibits show, and what a reader must know about them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ...analysis.inference import Inference
from ...analysis.residuals import OVERDISPERSED
from ...analysis.tariff import Terms
from ...core.failure import Failure
from ...core.records import Records
from ...core.words import listed
from ...models.base import Fitted
from ...models.linear.fitted import LinearFit
from ..cautions import on_weights

NOUNS = {"log": "relativity", "logit": "odds ratio"}
PLAIN_LINKS = ("log", "logit", "identity")
MEANINGS = {
    "relativity": "A relativity is the prediction for a level as a multiple of that for the base level",
    "odds ratio": "An odds ratio gives the odds for a level as a multiple of those for the base level",
    "effect": "An effect is what a level adds to the base level",
}


@dataclass(frozen=True, eq=False)
class Rated:
    name: str
    model: Fitted
    train: Records
    terms: Terms

    @classmethod
    def among(cls, models: Mapping[str, Fitted], ranked: Sequence[str], train: Records) -> Rated | None:
        """The leader, or else the best that has intervals."""
        fitted = [name for name in ranked if name in models]
        for name in sorted(fitted, key=lambda own: own != ranked[0] and _is_penalized(models[own], train)):
            with suppress(Failure):
                return cls(name, models[name], train, Terms.of(models[name], train))
        return None

    @property
    def noun(self) -> str:
        return NOUNS.get(self.terms.link, "effect")

    @property
    def has_intervals(self) -> bool:
        return all(own.has_intervals for own in self.terms.parts)

    @property
    def meaning(self) -> str:
        scale = f", on the {self.terms.link} scale" if self.terms.link not in PLAIN_LINKS else ""
        return f"{MEANINGS[self.noun]}{scale}, with all else the same."

    def cautions(self) -> Iterator[str]:
        used = {column for piece in self.terms.pieces for column in piece.columns}
        late = self.train.inputs.late
        if estimated := [name for name in late if name in used and late[name].any()]:
            yield (
                f"Where {listed(estimated, 'or')} is late, it is estimated from the other predictors. "
                f"Their effect through that estimate is not in their {self.noun}, "
                "which can then be far from what a level does to the prediction."
            )
        if not self.has_intervals:
            yield f"The {self.noun} has no interval, as {self.name} is fitted with a penalty."
            return
        if any(own.steps for own in self.terms.parts):
            yield f"The terms of {self.name} were chosen by a search, so their intervals are too narrow."
        for _, own, seen in self.model.parts(self.train):
            if not isinstance(own, LinearFit):
                continue
            yield from on_weights(own, seen)
            if not own.family.counts_events:
                continue
            if (ratio := Inference(own, seen).pearson_ratio) > OVERDISPERSED:
                yield (
                    f"The counts vary {ratio:.2f} times as much as {self.name} allows, "
                    f"so the interval of the {self.noun} may be too narrow."
                )


def _is_penalized(model: Fitted, train: Records) -> bool:
    return any(isinstance(own, LinearFit) and own.is_penalized for _, own, _ in model.parts(train))
