"""Batch models in the store: fitting them on folders, and using them on files."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import Any

from pulsegate.batch.cache import FeatureCache, PublicCache
from pulsegate.bounds import Bounds
from pulsegate.store import Store
from pulsegate.store.names import checked_name
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_models.batch import fitting
from pulsegate_models.batch.examples import LONGEST_S, Examples, Skipped, gather
from pulsegate_models.batch.fitted import FittedModel
from pulsegate_models.batch.recipe import Recipe, TemplateRecipe
from pulsegate_models.batch.recipes import default_recipe, recipe_named
from pulsegate_models.datasets.catalog import data_root
from pulsegate_models.datasets.own import listed_records, recordings_in
from pulsegate_models.datasets.record import Reader, Record
from pulsegate_models.errors import BadInput
from pulsegate_models.extras import needs_extra
from pulsegate_models.progress import tracked
from pulsegate_models.recordings import Recording, read

Result = dict[str, Any]  # as `--json` prints it
_Path = str | PathLike[str]

_CANDIDATES = 5


class Batch:
    """`reading` is the options of `pulsegate.read`. With `report`, a result has a page of HTML."""

    def __init__(self, store: Store, within: Path | None = None) -> None:
        self._store = store
        self._bounds = Bounds(within)
        self._data = Path() if within else data_root()

    def load(self, model: str) -> FittedModel:
        return FittedModel.from_bytes(self._store.fitted.load(model))

    def fit(
        self,
        model: str,
        folder: _Path,
        recipe: str | None = None,
        replace: bool = False,
        report: bool = False,
        **reading: Any,
    ) -> Result:
        """On a folder that has a folder of recordings for each person."""
        if not replace:
            self._store.fitted.check_free(model)
        method = recipe_named(recipe) if recipe else None
        if report:
            with needs_extra("batch"):
                from pulsegate_models.batch.report import fit_report
        reader, root = self._reader(method, reading), self._bounds.check(Path(folder))
        records = listed_records(root, reader, self._bounds.holds)
        method = method or default_recipe(records)
        cache = FeatureCache(self._store)
        examples = gather(method, [_normally_named(record) for record in records], cache)
        fitted = fitting.fit(method, examples)
        result = _described(model, fitted, examples)
        if report:
            result["report"] = fit_report(model, fitted, examples)
        return self._save(model, fitted.model, cache, result, replace)

    def enroll(self, model: str, person: str, files: Iterable[_Path], **reading: Any) -> Result:
        """Add a person, or more of one, to a model whose recipe trains nothing."""
        before, cache = self._store.fitted.load(model), FeatureCache(self._store)
        known, person = FittedModel.from_bytes(before), checked_name(person)
        if not isinstance(method := known.recipe, TemplateRecipe):
            raise BadInput(f"{method.name} trains on everyone at once; fit it again with {person}")
        for name in known.people:
            cache.subject(name)
        reader = self._reader(method, reading)
        records = [Record(person, "", path, reader) for path in self._expanded(files)]
        examples = gather(method, records, cache, known.channels)
        if not examples.by_person:
            raise BadInput("\n".join(f"{one.file}: {one.problem}" for one in examples.skipped))
        kept = zip(known.people, method.examples(known.weights), strict=True)
        added, examples.by_person = examples.by_person[person], {n: [own] for n, own in kept}
        examples.by_person.setdefault(person, []).extend(added)
        fitted = fitting.fit(method, examples)
        with self._store.database.writing():
            if self._store.fitted.load(model) != before:
                raise BadInput(f"{model} changed meanwhile; enroll {person} again")
            return self._save(model, fitted.model, cache, _described(model, fitted, examples), True)

    def identify(self, model: str, files: Iterable[_Path], **reading: Any) -> Result:
        """Whose each file is, or each one under a folder. Someone unknown is None."""
        fitted = self.load(model)
        reader = self._reader(fitted.recipe, reading)

        def decide(path: Path) -> Result:
            found = fitted.identify(reader(path))
            nearest = [{"person": name, "score": s} for name, s in found.ranking[:_CANDIDATES]]
            is_known = found.person is not None
            return {"person": found.person, "accepted": is_known, "candidates": nearest}

        return self._each(model, files, decide)

    def verify(self, model: str, person: str, files: Iterable[_Path], **reading: Any) -> Result:
        fitted, person = self.load(model), checked_name(person)
        fitted.column_of(person)
        reader = self._reader(fitted.recipe, reading)
        return self._each(
            model,
            files,
            lambda path: {"person": person} | vars(fitted.verify(person, reader(path))),
        )

    def reproduce(
        self,
        recipe: str,
        data: _Path | None = None,
        people: int | None = None,
        seconds: float | None = None,
        report: bool = False,
    ) -> Result:
        """A paper's figure beside ours. `people` and `seconds` take a slice of the data."""
        with needs_extra("batch"):
            from pulsegate_models.batch.report import reproduction_report
            from pulsegate_models.batch.reproduction import reproduce

        def bounded(record: Record) -> Record:
            self._bounds.check_recording(record.path)
            return record

        root = self._bounds.check(Path(data or self._data))
        done = reproduce(recipe, root, PublicCache(self._store), people, seconds, bounded)
        return self.settle(
            done.summary() | ({"report": reproduction_report(done)} if report else {})
        )

    def settle(self, result: Result) -> Result:
        """Every result passes through here, in the transaction that saves its model, if any."""
        return result

    def _save(
        self, name: str, model: FittedModel, cache: FeatureCache, result: Result, replace: bool
    ) -> Result:
        subjects, content = list(map(cache.subject, model.people)), model.to_bytes()
        with self._store.database.writing():
            if not replace:
                self._store.fitted.check_free(name)
            self._store.fitted.save(name, model.recipe.name, subjects, content)
            return self.settle(result)

    def _each(self, model: str, files: Iterable[_Path], decide: Callable[[Path], Result]) -> Result:
        results = []
        for path in tracked(self._expanded(files), "recordings"):
            try:
                outcome = decide(path)
            except (BadInput, UnusableSignal) as error:
                outcome = {"accepted": False, "error": Skipped.of(path, error).problem}
                outcome |= {"reason": error.reason} if isinstance(error, UnusableSignal) else {}
            results.append({"file": str(path)} | outcome)
        with self._store.database.writing():
            self._store.fitted.load(model)  # nobody was erased meanwhile
            return self.settle({"model": model, "results": results})

    def _expanded(self, files: Iterable[_Path]) -> list[Path]:
        given = [Path(files)] if isinstance(files, str | PathLike) else map(Path, files)
        if not (
            paths := [one for path in given for one in recordings_in(path, self._bounds.holds)]
        ):
            raise BadInput("there are no recordings there")
        return paths

    def _reader(self, recipe: Recipe | None, reading: dict[str, Any]) -> Reader:
        """A recipe of one signal says what a file's unnamed column holds."""
        if recipe and len(recipe.signals) == 1 and not reading.get("signal"):
            reading = reading | {"signal": recipe.signals[0]}

        def read_start(path: Path) -> Recording:
            return read(self._bounds.check_recording(path), seconds=LONGEST_S, **reading)

        return read_start


def _normally_named(record: Record) -> Record:
    try:
        return replace(record, person=checked_name(record.person))
    except BadInput as error:
        raise BadInput(f"the folder {record.person!r} cannot be a person: {error}") from None


def _described(name: str, fitted: fitting.Fit, examples: Examples) -> Result:
    model = fitted.model
    return {
        "model": name,
        "recipe": model.recipe.name,
        "people": model.people,
        "verify": asdict(model.verifying) | {"owners_accepted": fitted.owners_verified},
        "identify": asdict(model.identifying) | {"owners_accepted": fitted.owners_identified},
        "skipped": [asdict(one) for one in examples.skipped],
    }
