"""Formula syntax: R's operators and a closed list of functions. Nothing is evaluated."""

import re
from collections.abc import Mapping

from ..core.problems import Fault
from ..core.words import folded, listed, shown, suggestion
from .functions.catalog import FUNCTIONS, calls_giving
from .functions.function import Argument
from .terms import Call, Factor, Setting, Term, columns_of

MOST_TERMS = 5000
TOKEN = re.compile(
    r"""\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)(?![\w.])|(?P<name>\w[\w.]*)"""
    r"""|`(?P<odd>[^`]+)`|'(?P<text>[^']*)'|"(?P<quoted>[^"]*)"|(?P<sign>\S))"""
)
R_NAMES = {"s": "smooth", "te": "smooth", "ti": "smooth", "ns": "spline", "bs": "spline", "cut": "bin"}
type Terms = dict[frozenset[Factor], None]


def parse_formula(text: str, types: Mapping[str, str]) -> tuple[Term, ...]:
    """The terms in R's order: main effects first. `types` gives each predictor's type."""
    parser = _Parser(text, types)
    terms = parser.sum(0)
    if parser.peek() != "":
        raise parser.unexpected()
    for term in (term for term in terms if len(term) > 1):
        for call in (*calls_giving("offset", [tuple(term)]), *calls_giving("shape", [tuple(term)])):
            raise Fault(
                f"{call} cannot be in an interaction", "add it with +; for a pair, write smooth(a, b)"
            )
    for call in calls_giving("shape", [tuple(term) for term in terms]):
        if len(call.inputs) == 1:  # it holds the plain term, which would escape its shrinkage
            terms.pop(frozenset(call.inputs), None)
    order = {factor: position for position, factor in enumerate(parser.mentioned)}
    return tuple(tuple(sorted(term, key=order.__getitem__)) for term in sorted(terms, key=len))


class _Parser:
    def __init__(self, text: str, types: Mapping[str, str]) -> None:
        matches = TOKEN.finditer(text.strip().removeprefix("~"))
        self.tokens = [(str(match.lastgroup), match[str(match.lastgroup)]) for match in matches]
        self.position = 0
        self.types = types
        self.spellings = {folded(name): name for name in types}
        self.mentioned: dict[Factor, None] = {}
        self.is_in_offset = False
        self.products_left = 100 * MOST_TERMS

    def peek(self) -> str | None:
        """The next sign, None if a word comes next, and "" at the end."""
        if self.position >= len(self.tokens):
            return ""
        kind, text = self.tokens[self.position]
        return text if kind == "sign" else None

    def accept(self, sign: str) -> bool:
        found = self.peek() == sign
        self.position += found
        return found

    def expect(self, sign: str) -> None:
        if not self.accept(sign):
            raise self.unexpected()

    def word(self) -> tuple[str, str]:
        if self.peek() is not None:
            raise self.unexpected()
        self.position += 1
        return self.tokens[self.position - 1]

    def unexpected(self) -> Fault:
        if self.peek() == "":
            return Fault(
                "the formula ends too soon", "close every bracket; if it has a comma, put it in quotes"
            )
        if self.peek() == "|":
            return Fault("a formula has no |", "for (1 | x), write credibility(x)")
        if ("sign", "~") in self.tokens:
            return Fault("a formula has no left side", "write only the terms; the outcome comes from task")
        return Fault(
            f"the formula has {shown(self.tokens[self.position][1])} where it cannot be",
            "join terms with + - : * or ^, and put `backticks` around a name with spaces or signs",
        )

    def sum(self, depth: int) -> Terms:
        terms = {} if self.peek() == "-" else self.product(depth)
        while self.peek() in ("+", "-"):
            if self.accept("+"):
                terms.update(self.product(depth))
                _limit(terms)
                continue
            self.expect("-")
            if self.tokens[self.position : self.position + 1] == [("number", "1")]:
                raise Fault("a model always has an intercept", "remove - 1")
            for term in self.product(depth):
                terms.pop(term, None)
        return terms

    def product(self, depth: int) -> Terms:
        terms = self.interaction(depth)
        while self.accept("*"):
            right = self.interaction(depth)
            terms = _limit(terms | right | self.crossed(terms, right))
        return terms

    def interaction(self, depth: int) -> Terms:
        terms = self.power(depth)
        while self.accept(":"):
            terms = self.crossed(terms, self.power(depth))
        return terms

    def power(self, depth: int) -> Terms:
        base = terms = self.atom(depth)
        if self.accept("^"):
            exponent = self.number()
            if len(base) == 1:
                name = next(iter(next(iter(base))))
                raise Fault(f"^ crosses the terms of a sum; it does not raise {name} to a power",
                            f"write poly({name}, {exponent:g})")  # fmt: skip
            if exponent < 1 or exponent % 1:
                raise Fault("^ takes a whole number", "write (a + b + c)^2")
            for _ in range(min(int(exponent), len(base)) - 1):
                terms = _limit(terms | self.crossed(terms, base))
        return terms

    def crossed(self, left: Terms, right: Terms) -> Terms:
        self.products_left -= len(left) * len(right)
        if self.products_left < 0:
            raise _too_many()
        return _limit({first | second: None for first in left for second in right})

    def atom(self, depth: int) -> Terms:
        _check_depth(depth)
        if self.accept("("):
            terms = self.sum(depth + 1)
            self.expect(")")
            return terms
        if self.tokens[self.position : self.position + 1] == [("number", "1")]:
            self.position += 1
            return {}
        factors: list[Factor] = list(self.types) if self.accept(".") else [self.factor(depth)[0]]
        self.mentioned.update(dict.fromkeys(factors))
        return {frozenset([factor]): None for factor in factors}

    def factor(self, depth: int) -> tuple[Factor, str]:
        _check_depth(depth)
        kind, text = self.word()
        if kind == "name" and self.accept("("):
            return self.call(text.lower(), depth + 1)
        name = self.spellings.get(folded(text))
        if name is None and kind == "number":
            raise Fault(
                f"the formula has the number {text} where a predictor belongs",
                "a function takes its predictor first, and smooth and credibility take no number",
            )
        if name is None:
            fix = suggestion(text, self.types, "list it under predictors; put `backticks` around an odd name")
            if self.is_in_offset:
                fix += "; task.exposure needs no offset, as it is already one"
            raise Fault(f"the formula uses {shown(text)}, which is not a predictor", fix)
        return name, "category" if self.types[name] == "category" else "number"

    def call(self, name: str, depth: int) -> tuple[Call, str]:
        if name not in FUNCTIONS:
            fix = (
                f"write {FUNCTIONS[R_NAMES[name]].usage}" if name in R_NAMES else suggestion(name, FUNCTIONS)
            )
            raise Fault(f"{shown(name)} is not a function of formulas", fix)
        function = FUNCTIONS[name]
        misuse = Fault(f"{name} has the wrong arguments", f"write {function.usage}")
        self.is_in_offset |= function.gives == "offset"
        inputs = [self.factor(depth)]
        while (
            len(inputs) < function.most_inputs
            and self.peek() == ","
            and not self.keyword_at(self.position + 1)
        ):
            self.position += 1
            inputs.append(self.factor(depth))
        for factor, found in inputs:
            if found not in function.takes:
                cause = f"{name} takes a {listed(function.takes, 'or')}, and {factor} is not one"
                raise Fault(cause, misuse.fix)
        if function.gives == "shape" and len(
            {name for factor, _ in inputs for name in columns_of(factor)}
        ) < len(inputs):
            raise Fault(f"{name} takes two different predictors", misuse.fix)
        setting = None
        if function.argument:
            if self.peek() != "":
                if not self.accept(","):
                    raise misuse
                self.skip_keyword(function.argument, misuse)
            setting = self.setting(function.argument)
            if not function.argument.fits(setting, len(inputs)):
                raise misuse
        if not self.accept(")"):
            raise self.unexpected() if self.peek() == "" else misuse
        self.is_in_offset &= function.gives != "offset"
        keyword = function.argument.keyword if function.argument else ""
        return Call(name, tuple(factor for factor, _ in inputs), setting, keyword), function.gives

    def skip_keyword(self, argument: Argument, misuse: Fault) -> None:
        if self.keyword_at(self.position):
            if self.word()[1].lower() in argument.misleading_keywords and self.tokens[self.position + 1 :][
                :1
            ] != [("sign", "[")]:
                raise misuse
            self.position += 1

    def keyword_at(self, position: int) -> bool:
        return self.tokens[position + 1 : position + 2] == [("sign", "=")]

    def setting(self, argument: Argument) -> Setting:
        if argument.is_level:
            return self.word()[1]
        if not (argument.may_be_list and self.accept("[")):
            return self.number()
        cuts = [self.number()]
        while self.accept(","):
            cuts.append(self.number())
        self.expect("]")
        return tuple(cuts)

    def number(self) -> float:
        sign = -1 if self.accept("-") else 1
        kind, text = self.word()
        if kind != "number" or float(text) > 1e300:
            raise Fault(
                f"the formula has {shown(text)} where a number belongs",
                "give a number, or a list as [25, 40]",
            )
        return sign * float(text)


def _check_depth(depth: int) -> None:
    if depth > 50:
        raise Fault("the formula is nested over 50 deep", "remove some brackets")


def _limit(terms: Terms) -> Terms:
    if len(terms) > MOST_TERMS:
        raise _too_many()
    return terms


def _too_many() -> Fault:
    return Fault(f"the formula expands to over {MOST_TERMS:,} terms", "cross fewer predictors")
