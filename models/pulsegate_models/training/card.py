"""The model card that goes with a trained file."""

from collections import Counter
from io import BytesIO

from pulsegate_fw.auth.network import Network
from pulsegate_fw.auth.recognizer import WHOLE_SHARE
from pulsegate_models.datasets.catalog import CATALOG
from pulsegate_models.training.calibrate import (
    FALSE_ACCEPT_RATES,
    RESEMBLING_RATE,
    cosine_at,
    thresholds,
)
from pulsegate_models.training.people import SYNTHETIC, Person
from pulsegate_models.training.recipes import Recipe
from pulsegate_models.training.runs import Runs

_NOTES = {
    "ecg": """\
The signal is lead I, lead II or finger to finger, at rest. Heartprint's people whose id is 0 or 1
modulo 4, and ptb-xl's whose id is divisible by 5, are kept for tests. cinc2017 has no ids, so each
of its records counts as a person.""",
    "ppg": """\
The signal is from a finger, at rest, and nobody was recorded on two days. The even people of bidmc
and nr2-ppg are kept for tests. ppg-bp's records last 2 s, so single pulses are repeated.""",
}


def public_data(recipe: Recipe, people: list[Person], runs: Runs) -> str:
    counts = Counter(person.source for person in people if len(person.groups) >= 2)
    strangers = runs.strangers()
    rows = []
    public = [source for source in recipe.sources if source != SYNTHETIC]
    for name in public + ["nstdb"] * bool(recipe.noisy):
        calibration = "| |"
        if name in strangers:
            standard = thresholds([strangers[name]], recipe)["opening"]["standard"][0]
            calibration = f"| {len(strangers[name]):,} | {_cosine(standard)}"
        entry = CATALOG[name.split()[0]]
        credit = f"{entry.credit} | {entry.terms}"
        rows.append(f"| {name} | {counts[name] or 'noise only'} {calibration} | {credit} |")
    table = "\n".join(rows)
    return f"""\
The people in the table are real. To learn what is no heart's, the network also saw synthetic
waveforms, alone and added to these people's, and the other signal of the other model's training
people. It saw {counts[SYNTHETIC]} synthetic wearers as hearts, so that demos and rigs can use them.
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
    model, recipe = Network(BytesIO(file)), runs.recipe
    threshold_rows = "\n".join(
        f"| `{policy}`, {FALSE_ACCEPT_RATES[policy]:.1%} of impostors | "
        f"{' | '.join(map(_cosine, by_people))} |"
        for policy, by_people in model.settings["opening"].items()
    )
    strangers = (
        "Two more networks were trained in the same way, each without half of the people,\n"
        "who then attacked each other as strangers."
        if runs.rehearsals
        else "Some of the people were never trained on, and attacked each other as strangers."
    )
    among = [share / WHOLE_SHARE for share in model.settings["among"]]
    resembling = _cosine(model.settings["resembling"])
    near_opening, near_recent, farthest = map(_cosine, model.settings["holding"])
    return f"""\
# Model card: {model.signal.upper()} embedding

Maps a summary beat and its heart rate to an embedding, for recognising a wearer who was enrolled
and never trained on. It is a second factor and a continuity check, not a medical device.

| | |
|---|---|
| Id | `{model.id}`, the start of the file's SHA-256 |
| File | {len(file):,} bytes of fully int8 TensorFlow Lite |
| Network | {recipe.shape} |
| Made by | {origin} |
| Quantisation | The mean cosine between int8 and float embeddings is \
{runs.final.int8_cosine:.4f}, on training people |

## Data

{data}

## Thresholds

These are the cosines that a template of one day asks for, if it has its full tolerance. The file
carries them.
{strangers}
An opening threshold gives its rate on average over the sets, and at most twice that in any one.
The rate is first divided by {recipe.later_looks:g}, for the looks after the first 30 s, and the
far tail is extrapolated. Every other threshold is the strictest that any one set calls for.

| To open, with this many people enrolled | 1 | 2 | 3 | 4 | 5 |
|---|---|---|---|---|---|
{threshold_rows}

Two days and their mean each get {among[2]:.0%} of that distance, and eight get {among[-1]:.0%}.
A day resembles a template at {resembling}, which {RESEMBLING_RATE:.0%} of strangers reach.
A look holds a session at {near_opening} with its opening, which {recipe.holding_rates[0]:.1%} of
strangers reach, or at {near_recent} with a recent look and {farthest} with the opening.

## Limits

Other placements, exercise and children are untested, and so are differences in error rates by age,
sex or skin colour. `pulsegate evaluate` measures the model on test people.
"""


def _cosine(threshold: int) -> str:
    return f"{cosine_at(threshold):.3f}"
