"""The model card that goes with a trained file."""

from collections import Counter
from io import BytesIO

from pulsegate_fw.auth.embedder import Network
from pulsegate_fw.vectors import PERFECT_MATCH
from pulsegate_models.datasets.catalog import CATALOG
from pulsegate_models.training.calibrate import FALSE_ACCEPT_RATES, HOLDING_RATE, thresholds
from pulsegate_models.training.people import Person
from pulsegate_models.training.recipes import RECIPES, Recipe
from pulsegate_models.training.runs import Runs

_NOTES = {
    "ecg": """\
The signal is lead I or finger to finger, at rest. Heartprint's people whose id is 0 or 1 modulo 4
are kept for tests. cinc2017 has no ids, so each of its records counts as a person.""",
    "ppg": """\
The signal is from a finger, at rest, and nobody was recorded on two days. The even people of bidmc
and nr2-ppg are kept for tests. ppg-bp's records last 2 s, so single pulses are repeated.""",
}


def public_data(recipe: Recipe, people: list[Person], runs: Runs) -> str:
    counts = Counter(person.source for person in people if len(person.groups) >= 2)
    strangers = runs.strangers()
    rows = []
    for name in recipe.sources + ["nstdb"] * bool(recipe.noise_snr_db):
        calibration = "| |"
        if name in strangers:
            standard = thresholds([strangers[name]], runs.safety_factor)["opening"]["standard"][0]
            calibration = f"| {len(strangers[name]):,} | {_cosine(standard)}"
        credit = f"{CATALOG[name].credit} | {CATALOG[name].terms}"
        rows.append(f"| {name} | {counts[name] or 'noise only'} {calibration} | {credit} |")
    table = "\n".join(rows)
    return f"""\
All of it is real signal.
{_NOTES[recipe.signal]}

| Set | People | Strangers' attempts | `standard` on this set alone | Credit | Terms |
|---|---|---|---|---|---|
{table}"""


def own_data(people: int, eer_before: float, eer_after: float) -> str:
    outcome = (
        f"fell from {eer_before:.1%} to {eer_after:.1%}"
        if eer_after < eer_before
        else f"was {eer_before:.1%} and training did not lower it, so only the thresholds are new"
    )
    return f"""\
Recordings of {people} people, besides the data on the card of the model that this one came from.
The equal error rate of those who were left out {outcome}."""


def model_card(file: bytes, origin: str, runs: Runs, data: str) -> str:
    model = Network(BytesIO(file))
    threshold_rows = "\n".join(
        f"| `{policy}`, {FALSE_ACCEPT_RATES[policy]:.1%} of impostors | "
        f"{' | '.join(map(_cosine, by_people))} |"
        for policy, by_people in model.settings["opening"].items()
    )
    return f"""\
# Model card: {model.signal.upper()} embedding

Maps a summary beat and its heart rate to an embedding, for recognising a wearer who was enrolled
and never trained on. It is a second factor and a continuity check, not a medical device.

| | |
|---|---|
| Id | `{model.id}`, the start of the file's SHA-256 |
| File | {len(file):,} bytes of fully int8 TensorFlow Lite |
| Network | {RECIPES[model.signal].shape} |
| Made by | {origin} |
| Quantisation | The mean cosine between int8 and float embeddings is \
{runs.final.int8_cosine:.4f}, on training people |

## Data

{data}

## Thresholds

These are cosines, and the file carries them. Two more networks were trained in the same way, each
without half of the people, who then attacked each other as strangers. A threshold is the strictest
that any one set calls for, and for opening at 1/{runs.safety_factor} of the \
stated rate.
The far tail is extrapolated.

| To open, with this many people enrolled | 1 | 2 | 3 | 4 | 5 |
|---|---|---|---|---|---|
{threshold_rows}

To hold a session, which {HOLDING_RATE:.0%} of strangers could: \
{_cosine(model.settings["holding"])}.

## Limits

Other placements, exercise and children are untested, and so are differences in error rates by age,
sex or skin colour. `pulsegate evaluate` measures the model on test people.
"""


def _cosine(threshold: int) -> str:
    return f"{threshold / PERFECT_MATCH:.3f}"
