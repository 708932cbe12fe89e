"""Many short texts, such as ids, at a third of the memory that Python's strings would take."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from .records import Array, batches
from .stored import Stored

NOT_IN_UTF8 = b"\xff"


@dataclass(frozen=True, eq=False)
class Texts(Stored):
    data: Array  # UTF-8, with at least one spare byte at the end
    starts: Array
    lengths: Array  # in bytes

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        encoded = [text.encode(errors="replace") for text in texts]
        data = np.frombuffer(b"\0".join([*encoded, b""]) or b"\0", dtype=np.uint8)
        return cls.one_after_another(data, np.array(list(map(len, encoded)), dtype=int))

    @classmethod
    def one_after_another(cls, data: Array, lengths: Array) -> Self:
        """Each is followed by one byte that is no part of it."""
        starts = np.zeros(len(lengths), dtype=np.min_scalar_type(len(data)))
        np.cumsum(lengths[:-1] + 1, out=starts[1:], dtype=starts.dtype)
        return cls(data, starts, lengths.astype(np.min_scalar_type(lengths.max(initial=0))))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: Array | slice) -> Texts:
        return Texts(self.data, self.starts[rows], self.lengths[rows])

    def strings(self) -> list[str]:
        joined = in_rows([self, NOT_IN_UTF8]).decode(errors="surrogateescape")
        return joined.split(NOT_IN_UTF8.decode(errors="surrogateescape"))[:-1]

    def at(self, row: int) -> str:
        return self[row : row + 1].strings()[0]

    def may_hold(self, marks: bytes) -> bool:
        """Whether any of these bytes occurs, here or among the texts that these were taken from."""
        return any((self.data == mark).any() for mark in marks)

    def may_start_with(self, marks: bytes) -> bool:
        return bool(np.isin(self.data[self.starts], list(marks)).any())

    def equals(self, other: Texts) -> Array:
        """Row by row."""
        is_same = self.lengths == other.lengths
        for batch in batches(len(self)):
            own, theirs, found = self[batch], other[batch], is_same[batch]
            for length, rows in own.by_length():
                rows = rows[found[rows]]
                found[rows] = own.cells(rows, length) == theirs.cells(rows, length)
        return is_same

    def by_length(self) -> Iterator[tuple[int, Array]]:
        """Each length above zero, with the rows that have it."""
        for length in np.flatnonzero(np.bincount(self.lengths)).tolist():
            if length:
                yield length, np.flatnonzero(self.lengths == length)

    def cells(self, rows: Array, length: int) -> Array:
        return _windows(self.data, length)[self.starts[rows]]


def _windows(data: Array, length: int) -> Array:
    """Every run of so many bytes as one value, so that NumPy moves a text in one step."""
    return np.ndarray(max(len(data) - length + 1, 0), f"S{length}", data, strides=1)


def in_rows(pieces: Sequence[Texts | bytes]) -> bytes:
    """Each row's pieces one after another, and then the next row's. Give it a batch at a time."""
    columns = [piece for piece in pieces if isinstance(piece, Texts)]
    sizes = np.full(len(columns[0]), sum(len(piece) for piece in pieces if isinstance(piece, bytes)))
    for column in columns:
        sizes += column.lengths
    written, place = np.empty(sizes.sum(), dtype=np.uint8), np.cumsum(sizes) - sizes
    for piece in pieces:
        if isinstance(piece, Texts):
            for length, rows in piece.by_length():
                _windows(written, length)[place[rows]] = piece.cells(rows, length)
            place += piece.lengths
        else:
            for byte in piece:
                written[place] = byte
                place += 1
    return written.tobytes()
