"""Measuring a model."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pulsegate.cli.common import (
    PATH,
    data_option,
    json_option,
    model_option,
    policy_option,
    reading_options,
    report,
)
from pulsegate_models.errors import BadInput

if TYPE_CHECKING:
    from pulsegate_models.evaluation.metrics import Rate
    from pulsegate_models.evaluation.protocols import Trial
    from pulsegate_models.evaluation.recognition import RecognitionReport

_LABELS = {
    "eer": "equal error rate",
    "misses_at_1_percent": "misses at 1% false accepts",
    "misses_at_0_1_percent": "misses at 0.1%",
    "rank_1": "rank-1",
    "eer_of_acquired": "EER, usable signal only",
    "failure_to_enroll_rate": "failures to enroll",
    "failure_to_acquire_rate": "failures to acquire",
    "owners_refused": "owners refused (FRR)",
    "false_accept_rate": "impostors admitted (FAR)",
}


@click.command()
@click.argument("protocol")
@data_option
@policy_option()
@model_option()
@reading_options
@click.option("--plot", type=PATH, metavar="PNG", help="Draw the DET curve and the scores.")
@click.option("--noise", type=click.FloatRange(-20, 60), metavar="DB", help="Add nstdb's noise.")
@click.option("--bits", type=click.IntRange(4, 24), help="Read through an ADC this coarse.")
@json_option
def evaluate(
    protocol: str,
    data: Path | None,
    policy: str,
    model: str | None,
    plot: Path | None,
    noise: float | None,
    bits: int | None,
    **reading: Any,
) -> None:
    """Measure a model on people whom it never saw.

    PROTOCOL is a folder of your own, with a folder for each person that holds a file or a folder
    for each visit. Or it is one of:

    \b
    ECG       heartprint-weeks, heartprint-years, heartprint-two-days,
              ecg-id-same-day, ecg-id-cross-day, ptb-xl-days,
              ptb-xl-days-lead-ii, bidmc-ecg, padua-ecg, padua-ecg-walking
    PPG       bidmc-ppg, nr2-seated, nr2-standing, aist-cross-day,
              padua-ppg, padua-ppg-walking
    both      bidmc-fused, bidmc-two-hearts
    EOG       blink-eog, where MODEL is a batch recipe
    learning  visits
    safety    front-ends, drowning-waves, full-boards
    sessions  bidmc-holding, nr2-holding
    signal    mitdb-beats, mitdb-rhythms, cinc2017-rhythms
    """
    from pulsegate_models.datasets.catalog import data_root
    from pulsegate_models.datasets.own import own_records
    from pulsegate_models.evaluation.protocols import BATCH_PROTOCOLS, PROTOCOLS, own_trial
    from pulsegate_models.evaluation.recognition import evaluate_recognition
    from pulsegate_models.evaluation.surveys import SURVEYS
    from pulsegate_models.model import kind_for, load_model
    from pulsegate_models.noise import spoiler
    from pulsegate_models.recordings import read

    root = data or data_root()
    if protocol in [*SURVEYS, *BATCH_PROTOCOLS] and (plot or bits or noise is not None):
        raise BadInput(f"--plot, --noise and --bits do not apply to {protocol}")
    if protocol in BATCH_PROTOCOLS:
        chosen = BATCH_PROTOCOLS[protocol]
        _evaluate_recipe(protocol, model or chosen.kind, chosen.trial(root))
        return
    if protocol in SURVEYS:
        kind, survey = SURVEYS[protocol]
        loaded = load_model(model or kind, policy)
        table = survey(loaded, root)
        lines = [f"{condition}: {_describe_row(row)}" for condition, row in table.items()]
        report({"protocol": protocol, "model": loaded.id} | table, "\n".join(lines))
        return
    if protocol in PROTOCOLS:
        kind, trial = PROTOCOLS[protocol].kind, PROTOCOLS[protocol].trial(root)
    elif Path(protocol).is_dir():
        records = own_records(Path(protocol), partial(read, **reading))
        kind, trial = kind_for(records[0].load().signals), own_trial(records)
    else:
        known = ", ".join([*PROTOCOLS, *BATCH_PROTOCOLS, *SURVEYS])
        raise BadInput(f"there is no protocol {protocol}, and no such folder; there are {known}")
    loaded = load_model(model or kind, policy)
    result = evaluate_recognition(loaded, trial, spoiler(root, noise, bits))
    about = {"protocol": protocol, "model": loaded.id, "policy": policy}
    figures = result.counts | _flat(result.rates) | {"baseline": _flat(result.baseline_rates)}
    if plot:
        from pulsegate_models.evaluation.plots import plot_report

        plot_report(result, protocol, plot)
    report(about | figures, f"{protocol}: {_describe(result, policy)}")


def _evaluate_recipe(protocol: str, recipe: str, trial: "Trial") -> None:
    import numpy as np

    from pulsegate_models.batch.held_out import compare
    from pulsegate_models.batch.recipes import recipe_named
    from pulsegate_models.evaluation.recognition import score_rates

    table = compare(recipe_named(recipe), trial)
    unusable = table.share_of_probes(np.isnan(np.fmax.reduce(table.scores, axis=1)))
    rates = score_rates(table) | {"failure_to_acquire_rate": unusable}
    counts = {"people": len(trial.enrollments), "probes": len(trial.probes)}
    lines = [f"  {_LABELS[name]:<28}{rate}" for name, rate in rates.items()]
    heading = "{}: {people} people, {probes} probes".format(f"{protocol}, {recipe}", **counts)
    figures = {"protocol": protocol, "model": recipe} | counts | _flat(rates)
    report(figures, "\n".join([heading, *lines]))


def _flat(rates: "dict[str, Rate]") -> dict[str, object]:
    intervals = {f"{name}_interval": [rate.low, rate.high] for name, rate in rates.items()}
    return {**{name: rate.value for name, rate in rates.items()}, **intervals}


def _describe_row(row: dict[str, float]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {round(value, 4):g}" for name, value in row.items())


def _describe(result: "RecognitionReport", policy: str) -> str:
    counts, baseline = result.counts, result.baseline_rates
    lines = [
        f"{counts['people']} people, {counts['probes']} probes",
        f"  {'':<28}{'model (95% interval)':<26}correlation baseline",
        *(
            f"  {_LABELS[name]:<28}{rate!s:<26}{baseline.get(name, '')}".rstrip()
            for name, rate in result.rates.items()
        ),
        f"The last two are whole attempts under `{policy}`, which admitted "
        f"{counts['false_accepts']} of {counts['impostor_attempts']}.",
    ]
    return "\n".join(lines)
