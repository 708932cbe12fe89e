"""The classes whose instances can be written to the cache or to a model file, and read back."""

STORED_CLASSES: dict[str, type] = {}


class Stored:
    """A dataclass of plain values, arrays and other such classes.

    Model files name the class and its fields, so keep those names, and give a new field a default.
    """

    def __init_subclass__(cls) -> None:
        known = STORED_CLASSES.setdefault(cls.__name__, cls)
        assert known.__module__ == cls.__module__, f"two stored classes are named {cls.__name__}"

    def for_saving(self) -> Stored:
        """What goes into a model file in its place: all that predicting needs, and nothing of any record."""
        return self
