"""Getting the public data sets."""

from pathlib import Path

import click

from pulsegate.cli.common import data_option, json_option, report
from pulsegate_models.errors import BadInput


@click.group()
def data() -> None:
    """List and download the public data sets."""


@data.command(name="list")
@data_option
@json_option
def list_sets(data: Path | None) -> None:
    """Show each data set, its terms, and how to get it."""
    from pulsegate_models.datasets.catalog import CATALOG, data_root

    root = data or data_root()
    sets, lines = {}, [f"Data sets live in {root}"]
    for name, entry in CATALOG.items():
        present = (root / name).is_dir()
        sets[name] = {"present": present, "credit": entry.credit, "terms": entry.terms}
        lines.append(f"\n{name}: {entry.holds}\n  {entry.credit}. Terms: {entry.terms}")
        lines.append(
            "  present" if present else f"  missing from {root / name}: {entry.how_to_get}"
        )
    report({"folder": str(root), "sets": sets}, "\n".join(lines))


@data.command()
@click.argument("names", nargs=-1, required=True)
@data_option
@click.option("--server", metavar="URL", help="A mirror of https://physionet.org/files.")
@json_option
def get(names: tuple[str, ...], data: Path | None, server: str | None) -> None:
    """Download data sets from PhysioNet, or say where to get them."""
    from pulsegate_models.datasets.catalog import CATALOG, data_root
    from pulsegate_models.datasets.download import PHYSIONET, download

    if unknown := [name for name in names if name not in CATALOG]:
        raise BadInput(f"there is no data set {unknown[0]}, only {', '.join(CATALOG)}")
    # A set that has to be fetched by hand goes last, so that it holds up no other.
    entries = sorted((CATALOG[name] for name in names), key=lambda entry: not entry.physionet)
    root = data or data_root()
    folders = {entry.name: str(download(entry, root, server or PHYSIONET)) for entry in entries}
    report({"sets": folders}, "\n".join(f"{name} is in {path}" for name, path in folders.items()))
