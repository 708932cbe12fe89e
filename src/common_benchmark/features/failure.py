"""Why one candidate cannot be fitted to these records. The others go on."""

from ..cohort.records import Array
from ..protocol.words import counted


class Failure(Exception):
    def __init__(self, reason: str, record: int | None = None) -> None:
        """`record` is the id of an example, for the message to give its line."""
        super().__init__(reason, record)
        self.reason, self.record = reason, record


def refuse_records(ids: Array, refused: Array, reason: str) -> None:
    """`reason` has {} where the count of records goes."""
    if refused.any():
        head, _, tail = reason.rpartition("{}")
        raise Failure(head + counted(int(refused.sum()), "record") + tail, int(ids[refused.argmax()]))
