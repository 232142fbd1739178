"""The results of batch commands, in words."""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from pulsegate_models.batch.table import COLUMNS, rows_of, title_of


def describe(result: Mapping[str, Any]) -> str:
    if "results" in result:
        return "\n".join(f"{one['file']}: {_verdict(one)}" for one in result["results"])
    lines = _reproduction(result) if "experiments" in result else _fit(result)
    skipped = (f"skipped {one['file']}: {one['problem']}" for one in result["skipped"])
    return "\n".join([*lines, *skipped])


def _verdict(outcome: Mapping[str, Any]) -> str:
    if "error" in outcome:
        return str(outcome["error"])
    if "candidates" not in outcome:
        verdict = "accepted: this is" if outcome["accepted"] else "rejected: no match for"
        return f"{verdict} {outcome['person']} (score {outcome['score']:.2f})"
    nearest = outcome["candidates"][0]
    name = outcome["person"] or f"unknown; the nearest is {nearest['person']}"
    return f"{name} (score {nearest['score']:.2f})"


def _fit(result: Mapping[str, Any]) -> Iterator[str]:
    yield f"fitted {result['model']}: {result['recipe']}, {len(result['people'])} people"
    for use in ("verify", "identify"):
        bar = result[use]
        owners = bar["owners_accepted"]
        yield (
            f"{use} needs a score of {bar['score']:.2f}, which admits up to "
            f"{100 * bar['false_accepts']:.2g}% of strangers"
            + ("" if owners is None else f", and admitted {owners:.0%} of owners in rehearsal")
        )


def _reproduction(result: Mapping[str, Any]) -> Iterator[str]:
    for experiment in result["experiments"]:
        yield title_of(experiment)
        for label, *cells in [("", *COLUMNS), *rows_of(experiment)]:
            yield f"  {label:<26}" + "".join(f"{cell:>20}" for cell in cells).rstrip()
        yield ""
    yield "Departures from the paper:"
    for departure in result["departures"]:
        yield textwrap.fill(
            departure, 90, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False
        )
