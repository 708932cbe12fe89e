"""The report's own terms, for a reader who has no manual."""

from ..elements import Table

WORDS = {
    "baseline": "The same prediction for every record. A model must beat it to be of any use.",
    "candidate": "A model that takes part in the comparison.",
    "exposure": "What the outcome is a total over, such as years of cover.",
    "fingerprint": "A code for the data and the rules. Two reports can be compared if it is the same.",
    "fold": "A part of train. A setting is tuned by fitting on the other folds, and scoring on this one.",
    "95% interval": "The range in which the true value is likely to lie, allowing for luck in the records.",
    "late": "Of a value: not yet known on the day of the prediction, and so hidden from every model.",
    "lock": "The record of which records are in train, validation and test. The ledger is its history.",
    "look": "One scoring of test. Each further look makes test a weaker check.",
    "protocol": "The written plan of the study.",
    "size": "How complex a model is: its coefficients (coefs), degrees of freedom (df), leaves or trees.",
}


def words_table() -> Table:
    return Table("words", "Words in this report", ["word", "meaning"], list(WORDS.items()))
