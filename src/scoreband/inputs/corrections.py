"""What the debiased score and the calibrated interval are fitted to: a design, or fixed forms."""

from dataclasses import replace

import numpy as np

from scoreband.adaptive.engine import Engine
from scoreband.errors import InputError
from scoreband.inputs.design import engine_of
from scoreband.inputs.population import of_thetas
from scoreband.io.examinees import Examinees
from scoreband.models.arrays import Flags, Ints
from scoreband.models.bank import Bank
from scoreband.models.responses import Records, Responses, as_matrix, sets_of
from scoreband.options.declarations import Options
from scoreband.options.signatures import resolve
from scoreband.scoring.corrections import Corrections, Fitted
from scoreband.scoring.method import Method
from scoreband.scoring.workers import Workers
from scoreband.studies import corrections

_MOST_FORMS = 32


def fitted_to_design(
    methods: tuple[Method, ...], engine: Engine, options: Options, workers: Workers
) -> tuple[Method, ...]:
    """`options` are the design's. One fit serves all the methods."""
    if not any(method.is_fitted for method in methods):
        return methods
    is_limited = engine.design.max_exposure < 1
    population = (of_thetas(options) if is_limited else None) or engine.design.interim.prior
    fitted = Fitted((corrections.of_design(engine, population, methods, workers),))
    return tuple(replace(m, fitted=fitted) if m.is_fitted else m for m in methods)


class Administered:
    """The adaptive test that `score` is told of."""

    def __init__(self, options: Options, bank: Bank) -> None:
        stated = {"settings": options.design, "items": options.items}
        self.options = resolve("AdaptiveTest", stated | {"estimator": options.estimators[0]})
        self.engine = engine_of(self.options, bank)

    def fitted(self, method: Method, workers: Workers) -> Method:
        return fitted_to_design((method,), self.engine, self.options, workers)[0]

    def unfinished(self, people: Examinees, n_items: Ints) -> Flags:
        """Those with too few responses. Too many are an error."""
        design, sheet = self.engine.design, people.sheet
        over = np.flatnonzero((n_items > design.longest) & ~people.invalid)
        problem = (
            f"is in a record of more than {design.longest:,} items, which is the most that this "
            "test gives. Check --design"
        )
        people.reject(over, people.rows_of(over), people.id_column or sheet.columns[0], problem)
        return (n_items > 0) & (n_items < design.min_length)


class Forms:
    """Each set of answered items is a fixed form. The parts of a file share them."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self._places: dict[bytes, int] = {}
        self._items: list[Ints] = []
        self.each: list[Corrections] = []

    def fitted(
        self, method: Method, bank: Bank, responses: Responses, people: Examinees, workers: Workers
    ) -> Method:
        places, allowed = np.empty(responses.count, np.int8), self.options.max_missing
        fewest = max(len(bank) - allowed.of(len(bank)), 1) if allowed else 1
        for rows in responses.chunks():
            chunk = responses.fetch(rows)
            if isinstance(chunk, Records):
                chunk = as_matrix(chunk, np.arange(len(bank)), len(bank))
            if chunk.min() >= 0 and not people.invalid[rows].any():
                places[rows] = self._placed(chunk[:1] >= 0)
                continue
            answered = chunk >= 0
            scored = (answered.sum(axis=1) >= fewest) & ~people.invalid[rows]
            places[rows] = -1
            places[rows][scored] = self._placed(answered[scored])
        for items in self._items[len(self.each) :]:
            self.each.append(corrections.of_form(bank.subset(items), [method], workers))
        return replace(method, fitted=Fitted(tuple(self.each), places))

    def _placed(self, answered: Flags) -> Ints:
        sets, places = sets_of(answered)
        if len(self._places.keys() | sets.keys()) > _MOST_FORMS:
            is_debiased = self.options.estimator == "debiased"
            raise InputError(
                f"{'--estimator=debiased' if is_debiased else '--interval=calibrated'} is fitted "
                f"to each set of answered items, and these records have more than {_MOST_FORMS}. "
                "If they are from an adaptive test, give its settings with --design. If they are "
                "a form's with gaps, score only complete ones with --max-missing=0, or use "
                "--estimator=wle with its own interval."
            )
        for key in sets:
            if key not in self._places:
                self._places[key] = len(self._items)
                self._items.append(np.flatnonzero(answered[sets[key]]))
        return np.array([self._places[key] for key in sets], np.int8)[places]
