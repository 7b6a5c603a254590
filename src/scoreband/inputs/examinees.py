"""The one path from a command's options to its examinees."""

from collections.abc import Iterator
from dataclasses import replace

from scoreband.errors import InputError
from scoreband.inputs.files import source_of
from scoreband.inputs.workers import with_progress
from scoreband.io import answers, keys
from scoreband.io.answers import Booklet
from scoreband.io.coding import Coding
from scoreband.io.examinees import Examinees, Known, Roles, is_long
from scoreband.io.keys import KEY_HEADERS, Key
from scoreband.io.sheet import Sheet, fold
from scoreband.models.bank import Bank
from scoreband.options import parsers
from scoreband.options.declarations import Options


def _key(options: Options, bank: Bank | None) -> Key | None:
    given = options.key
    word = given.lower() if isinstance(given, str) else None
    if word == "none":
        return None
    if given is None or word == "bank":
        columns = bank.attributes.items() if bank else ()
        found = next((v for name, v in columns if fold(name) in map(fold, KEY_HEADERS)), None)
        if bank and found:
            names = bank.booklet or bank.labels
            kept = iter(found)
            return Key(
                tuple(None if n in bank.withdrawn else next(kept) for n in names), names, bool(word)
            )
        if word:
            raise InputError("--key=bank needs --items with a column named key. Add it.")
        return None
    if parsers.is_file(given) or hasattr(given, "columns"):
        return keys.read_key(source_of(given, "the key", options, "key"))
    return keys.typed(given)


def _booklet(options: Options, bank: Bank | None) -> Booklet:
    key = _key(options, bank)
    if options.choices and not key:
        raise InputError("--choices goes with a --key. Add one, or leave it out.")
    key = key and replace(key, choices=options.choices)
    if bank is None:
        length = options.length and options.length + len(options.withdrawn)
        return Booklet(withdrawn=options.withdrawn, key=key, length=length or 0)
    names = bank.booklet or bank.labels
    kept = [name for name in names if name not in bank.withdrawn] if key else []
    ordered = frozenset(name for name, top in zip(kept, bank.top, strict=False) if top > 1)
    return Booklet(names, bank.names is not None, bank.withdrawn, key, ordered)


class Reader:
    """With `raw_will_do`, the table may hold raw scores in place of responses."""

    def __init__(
        self, data: object, options: Options, bank: Bank | None, raw_will_do: bool = False
    ) -> None:
        from_prior = [cell for cell in (options.prior or ())[1:3] if isinstance(cell, str)]
        kept = [*options.keep, *filter(None, [options.group, options.by])]
        other = [*options.ignore, *from_prior]
        self.roles = Roles(
            options.id_column, options.raw_column, kept, other, options.string_column
        )
        self.coding = Coding(options.missing, options.omitted, options.lowest_category)
        self.flag, self.raw_will_do = options.on_error == "flag", raw_will_do
        self.booklet, self.known = _booklet(options, bank), Known()
        self.source = source_of(data, "the input", options)
        names = self.booklet.names if self.booklet.named and self.source.path else ()
        scores = ("score", "theta", "count") if raw_will_do else ()
        self.expect = self.roles.expect([*names, *scores], self.booklet.size)

    def examinees(self, sheet: Sheet) -> Examinees:
        people = Examinees.of(sheet, self.roles, self.coding, self.flag, self.known)
        return answers.prepare(people, self.booklet, self.raw_will_do)

    def whole(self) -> Examinees:
        return self.examinees(self.source.whole(self.expect))

    def parts(self) -> Iterator[Examinees]:
        """A long table is one part, because anyone's records may be anywhere in it."""
        sheets = self.source.parts(self.expect)
        first = next(sheets)
        if first.more and is_long(first):
            yield self.whole()
            return
        yield self.examinees(first)
        if first.more:
            del first
            yield from map(self.examinees, with_progress(sheets, lambda: self.source.share_read))


def plain(data: object, what: str, options: Options, roles: Roles | None = None) -> Examinees:
    """A table to which the options for reading examinees do not apply."""
    roles = roles or Roles()
    return Examinees.of(
        source_of(data, what, options, "other").whole(roles.expect()), roles, Coding()
    )
