"""A study's candidates by name, and which of them a command may or must run."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from ..core.problems import InvalidInput, Problem
from ..core.words import shown, suggestion
from ..models.base import Learner
from ..models.catalog import learner_of
from ..protocol.types import BASELINE, Protocol


@dataclass(frozen=True, eq=False)
class Candidates:
    protocol: Protocol
    learners: Mapping[str, Learner]
    allow_code: bool

    @classmethod
    def of(cls, protocol: Protocol, dropped: Collection[str], with_baseline: bool, allow_code: bool) -> Self:
        names = [BASELINE, *protocol.candidates] if with_baseline else protocol.candidates
        return cls(protocol, {name: learner_of(protocol, name, dropped) for name in names}, allow_code)

    def check_has_some(self) -> None:
        if not self.protocol.candidates:
            fix = "add one, such as glm: {model: glm}"
            raise InvalidInput(self.protocol.problem(("candidates",), "there are no candidates", fix))

    def named(self, names: Iterable[str]) -> list[str]:
        """These candidates in the protocol's order, once it is sure that they exist and may run."""
        wanted = set(names)
        for name in wanted - self.learners.keys():
            self.check_has_some()
            cause, fix = f"there is no candidate {shown(name)}", suggestion(name, self.learners)
            fix += "; to name several, repeat the option" if "," in name else ""
            fix += "; the candidate comes before the protocol" if name.endswith((".yaml", ".yml")) else ""
            raise InvalidInput(Problem(cause, fix, str(self.protocol.source.path)))
        for name in wanted:
            if not self.allow_code and any(part.runs_code for part in self.learners[name].walk()):
                cause = "this candidate runs Python code that the protocol names"
                fix = "if you trust the protocol, add --allow-code"
                raise InvalidInput(self.protocol.problem(("candidates", name), cause, fix))
        return [name for name in self.learners if name in wanted]

    def with_required(self, names: Iterable[str]) -> list[str]:
        """These, the baseline, and the candidates without which the requirement cannot be checked."""
        require = self.protocol.evaluation.require
        required = filter(None, (require.candidate, require.beats) if require else ())
        return self.named({*names, *({*required, BASELINE} & self.learners.keys())})

    def is_external(self, name: str) -> bool:
        return name in self.learners and bool(self.learners[name].externals())
