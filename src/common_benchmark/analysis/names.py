"""What a column's name says of it."""

import re

from ..core.words import word_set

ID_WORDS = word_set("id key ref uuid casenum idpol rownames")
OWNERS = word_set(
    "policyholder customer client member patient subject household person respondent participant"
)
OWNER_WORDS = OWNERS | word_set("policy pol claim case account lic loan contract")
NUMBER_WORDS = word_set("no num number nr")
TIME_WORDS = word_set(
    "year yr years time date period wave visit month quarter qtr week day t round season occasion"
)
SPAN_WORDS = word_set(
    "age hour hours days weeks months"
)  # since some start, so they can count a person's records
CODE_WORDS = word_set("postcode zip zipcode code")
PERSONAL_WORDS = word_set(
    "name surname firstname lastname email phone telephone "
    "mobile address ssn dob birth birthdate iban passport"
)
PROTECTED_WORDS = word_set(
    """gender sex clmsex race ethnicity ethnic religion nationality citizenship disability marital married
    maritl marr maried eth ethn pregnant pregnancy"""
)
# As the name of a flag. A count of white cells is no such thing.
PROTECTED_FLAGS = word_set(
    """female male fem woman women man black white nonwhite hispanic hisp hispan latino asian afam minority
    native immigrant foreignborn disabled muslim catholic jewish protestant gay veteran divorced widowed"""
)
FLAG_WORDS = word_set("is has was flag ind dummy yn d f i head hh driver applicant borrower insured non")
SIZE_WORDS = word_set(
    """expo duration holders insured policies population pop service pyears personyears earned offset risk
    atrisk followup years months days"""
)


def words_in(name: str) -> set[str]:
    return {name.lower(), *map(str.lower, re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name))}


def is_named_as_id(name: str) -> bool:
    words = words_in(name)
    # As in policy_no, and not num_claim, which counts.
    is_owner_number = (
        words & OWNER_WORDS
        and re.search(rf"({'|'.join(NUMBER_WORDS)})$", name.lower())
        and words & NUMBER_WORDS
    )
    return bool(words & ID_WORDS or is_owner_number) or name.lower() in OWNERS


def is_named_as_protected_flag(name: str) -> bool:
    """Such as female or is_black, and not black_box."""
    words = (words_in(name) - {name.lower()} or {name.lower()}) - FLAG_WORDS
    return bool(words) and words <= PROTECTED_FLAGS


def is_named_as_exposure(name: str) -> bool:
    return any(word.startswith("expos") for word in words_in(name))
