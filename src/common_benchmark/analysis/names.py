"""What a column's name says of it."""

import re

ID_WORDS = {"id", "key", "ref", "uuid", "casenum", "idpol"}
OWNER_WORDS = {
    "policy", "pol", "claim", "case", "customer", "client", "member", "account", "patient", "lic",
    "policyholder", "household",
}  # fmt: skip
NUMBER_WORDS = {"no", "num", "number", "nr"}


def words_in(name: str) -> set[str]:
    return {name.lower(), *map(str.lower, re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name))}


def is_named_as_id(name: str) -> bool:
    words = words_in(name)
    is_owner_number = words & OWNER_WORDS and words & NUMBER_WORDS  # as in policy_no
    return bool(words & ID_WORDS or is_owner_number) or name.lower() in ("policyholder", "customer")
