"""Why one candidate cannot be fitted to these records. The others go on."""


class Failure(Exception):
    def __init__(self, cause: str, fix: str = "", record: int | None = None) -> None:
        """`record` is the id of an example, for the message to give its line."""
        super().__init__(cause, fix, record)
        self.cause, self.fix, self.record = cause, fix, record

    def __str__(self) -> str:
        return f"{self.cause}; {self.fix}" if self.fix else self.cause

    def within(self, place: str) -> Failure:
        """The same failure, led by words that say where in a larger model it happened."""
        return Failure(f"{place} {self.cause}", self.fix, self.record)
