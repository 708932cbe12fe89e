"""The kinds of model that a protocol may name."""

from collections.abc import Collection

from ..cohort.index import ROW_ID
from ..core.problems import Problem
from ..protocol.types import BASELINE, Protocol
from .additive.gam import GamSettings
from .base import Learner
from .composite.blend import BlendSettings
from .composite.two_part import TwoPartSettings
from .custom import CustomSettings
from .external import ExternalSettings
from .family_settings import DEFAULT_FAMILY
from .kind import Context, Kind
from .linear.glm import GlmSettings
from .linear.penalty_settings import ElasticNetSettings, LassoSettings, RidgeSettings
from .trees.settings import BoostingSettings, ForestSettings, TreeSettings

_KINDS: tuple[type[Kind], ...] = (
    GlmSettings,
    GamSettings,
    RidgeSettings,
    LassoSettings,
    ElasticNetSettings,
    TreeSettings,
    ForestSettings,
    BoostingSettings,
    TwoPartSettings,
    BlendSettings,
    ExternalSettings,
    CustomSettings,
)
MODEL_KINDS = {kind.model: kind for kind in _KINDS}


def _context(protocol: Protocol, name: str, dropped: Collection[str] = ()) -> Context:
    return Context(MODEL_KINDS, protocol, name, DEFAULT_FAMILY[protocol.task.kind], dropped)


def learner_of(protocol: Protocol, name: str, dropped: Collection[str]) -> Learner:
    return _context(protocol, name, dropped).named(name)


def candidate_problems(protocol: Protocol) -> list[Problem]:
    taken = {BASELINE, "observed", *(column.casefold() for column in protocol.data.id or (ROW_ID,))}
    problems = []
    for name, candidate in protocol.candidates.items():
        faults = list(_context(protocol, name).faults(candidate))
        if name.casefold() in taken:
            faults.insert(0, ((), f"the name {name!r} is taken in the results", "rename this candidate"))
        problems += [
            protocol.problem((*candidate.key, *key), cause, fix) for key, cause, fix in dict.fromkeys(faults)
        ]
    return problems
