"""Examinees' responses, fetched a chunk at a time so that nothing is held twice."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from scoreband.models.arrays import Flags, Ints, offsets_of

NOT_PRESENTED = -1
_CHUNK_RESPONSES = 800_000  # a chunk's codes and terms stay in the processor's cache


class Records(NamedTuple):
    """Examinee i has the records from `starts[i]` to `starts[i + 1]`, in the order given."""

    starts: Ints  # int64
    items: Ints  # int32
    codes: Ints  # int8 categories, counting from 0


# Records, or an int8 matrix of categories with a column for each item.
Chunk: TypeAlias = Records | Ints


@dataclass(frozen=True)
class Responses:
    count: int  # of examinees
    longest: int  # no examinee has more responses
    wide: bool  # whether chunks are matrices
    fetch: Callable[[slice], Chunk]

    @classmethod
    def of(cls, held: Chunk) -> "Responses":
        """Of everyone's, which can be fetched in any slices."""
        if not isinstance(held, Records):
            return cls(len(held), held.shape[1], True, held.__getitem__)

        def fetch(rows: slice) -> Records:
            starts = held.starts[rows.start : rows.stop + 1]
            own = slice(starts[0], starts[-1])
            return Records(starts - starts[0], held.items[own], held.codes[own])

        return cls(len(held.starts) - 1, int(np.diff(held.starts).max(initial=1)), False, fetch)

    def chunks(self) -> list[slice]:
        size = min(max(_CHUNK_RESPONSES // max(self.longest, 1), 64), 32_768)
        return [slice(at, min(at + size, self.count)) for at in range(0, self.count, size)]

    def held(self) -> "Responses":
        """For a job that goes through the chunks twice, and would rather not decode them again."""
        chunks = {rows.start: self.fetch(rows) for rows in self.chunks()}
        return replace(self, fetch=lambda rows: chunks[rows.start])

    def matrix(self, places: Ints, width: int) -> Ints:
        """Examinees by columns, with each item in the column that `places` gives it."""
        matrix = np.empty((self.count, width), np.int8)
        for rows in self.chunks():
            matrix[rows] = as_matrix(self.fetch(rows), places, width)
        return matrix

    def only(self, items: Ints, bank_size: int) -> "Responses":
        """The responses to some of the bank's items, which are numbered afresh."""
        place = np.full(bank_size, -1, np.int32)
        place[items] = np.arange(len(items))

        def fetch(rows: slice) -> Chunk:
            chunk = self.fetch(rows)
            if not isinstance(chunk, Records):
                return chunk[:, items]
            places = place[chunk.items]
            codes = np.where(places < 0, np.int8(NOT_PRESENTED), chunk.codes)
            return Records(chunk.starts, places.clip(0), codes)

        return Responses(self.count, min(self.longest, len(items)), self.wide, fetch)


def as_matrix(chunk: Chunk, places: Ints, width: int) -> Ints:
    """As `Responses.matrix`."""
    count = len(chunk.starts) - 1 if isinstance(chunk, Records) else len(chunk)
    if not isinstance(chunk, Records) and np.array_equal(places, np.arange(width)):
        return chunk
    matrix = np.full((count, width), NOT_PRESENTED, np.int8)
    if isinstance(chunk, Records):
        owners, given = np.arange(count).repeat(np.diff(chunk.starts)), chunk.codes >= 0
        matrix[owners[given], places[chunk.items[given]]] = chunk.codes[given]
    else:
        matrix[:, places] = chunk
    return matrix


def joined(parts: Sequence[Responses], places: Sequence[Ints], width: int) -> Chunk:
    """Everyone's responses, with each part's items where its `places` put them."""
    if all(part.wide for part in parts):
        matrices = [part.matrix(own, width) for part, own in zip(parts, places, strict=True)]
        return np.concatenate(matrices) if len(matrices) > 1 else matrices[0]
    sizes, items, codes = (list[Ints]([np.empty(0, kind)]) for kind in ("i8", "i4", "i1"))
    for part, own in zip(parts, places, strict=True):
        for chunk in map(as_records, map(part.fetch, part.chunks())):
            sizes.append(np.diff(chunk.starts))
            items.append(own.astype(np.int32)[chunk.items])
            codes.append(chunk.codes)
    return Records(offsets_of(np.concatenate(sizes)), np.concatenate(items), np.concatenate(codes))


def as_records(chunk: Chunk) -> Records:
    if isinstance(chunk, Records):
        return chunk
    places = np.flatnonzero(chunk >= 0)
    starts = np.searchsorted(places, np.arange(len(chunk) + 1) * chunk.shape[1])
    return Records(starts, (places % chunk.shape[1]).astype(np.int32), chunk.ravel()[places])


def without_rows(chunk: Chunk, gone: Flags) -> Chunk:
    """With blanks in place of some examinees' responses."""
    if not gone.any():
        return chunk
    if not isinstance(chunk, Records):
        return np.where(gone[:, None], np.int8(NOT_PRESENTED), chunk)
    blank = gone.repeat(np.diff(chunk.starts))
    return chunk._replace(codes=np.where(blank, np.int8(NOT_PRESENTED), chunk.codes))


def sets_of(answered: Flags) -> tuple[dict[bytes, int], Ints]:
    """A key for each set of answered items, with a row that has it; and each row's among them."""
    packed = np.packbits(answered, axis=1)
    keys = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}")[:, 0]
    sets, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return dict(zip(sets.tolist(), firsts.tolist(), strict=True)), places


def answered_sums(responses: Responses, values: Ints | None = None) -> Ints:
    """Each examinee's sum of one value for each item that they answered; by default, of 1."""
    sums = np.empty(responses.count, np.int32)
    for rows in responses.chunks():
        chunk = responses.fetch(rows)
        if isinstance(chunk, Records):
            sums[rows] = totals(chunk._replace(codes=(chunk.codes >= 0).view(np.int8)), values)[1]
        else:
            sums[rows] = totals((chunk >= 0).view(np.int8), values)[1]
    return sums


def totals(chunk: Chunk, weights: Ints | None = None) -> tuple[Ints, Ints]:
    """Each examinee's number of responses and summed score. `weights` has one for each item."""
    if isinstance(chunk, Records):
        given = np.add.reduceat(chunk.codes >= 0, chunk.starts[:-1], dtype=np.int32)
        points = chunk.codes.clip(0)
        if weights is not None:
            points = points * weights.astype(np.int32)[chunk.items]
        return given, np.add.reduceat(points, chunk.starts[:-1], dtype=np.int32)
    blanks = (chunk < 0).sum(axis=1, dtype=np.int32)
    if weights is not None:
        return chunk.shape[1] - blanks, chunk.clip(0) @ weights.astype(np.int32)
    return chunk.shape[1] - blanks, chunk.sum(axis=1, dtype=np.int32) + blanks
