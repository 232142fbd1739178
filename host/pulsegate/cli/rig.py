"""Running scenarios without writing a test."""

import tempfile
from pathlib import Path

import click

from pulsegate.cli.common import BAD_INPUT, PATH, REJECTED, json_option, report, wants_json
from pulsegate_models.extras import needs_extra


@click.group()
def rig() -> None:
    """Test a board, real or virtual."""


@rig.command()
@click.argument("files", type=click.Path(exists=True, path_type=Path), nargs=-1, required=True)
@click.option("--board", help="simulated[:KIND], emulated[:UF2], a port, or a name in --bench.")
@click.option("--bench", type=PATH, metavar="FILE", help="The rig's boards, in TOML.")
@click.option("--main", type=PATH, metavar="FILE", help="Your own main.py.")
@click.option("--seed", type=click.IntRange(min=0), help="Of synthetic wearers and faults.")
@click.option("--out", type=PATH, default="rig-results", show_default=True, help="For the reports.")
@click.option("--serial", is_flag=True, help="Inject over serial, even on a simulated board.")
@click.option("--record", is_flag=True, help="Keep the evidence of scenarios that pass, too.")
@click.option("--require-hardware", is_flag=True, help="Fail what the bench cannot run.")
@json_option
def run(files: tuple[Path, ...], out: Path, require_hardware: bool, **options: object) -> None:
    """Run scenario files, or folders of them, or replay a recorded .session."""
    import sys
    from contextlib import redirect_stdout
    from xml.etree import ElementTree

    with needs_extra("rig"):
        import pytest

    junit, page = out / "junit.xml", out / "report.html"
    arguments = [f"--junitxml={junit}", f"--rig-report={page}", f"--rig-out={out}"]
    arguments += ["--require-hardware"] * require_hardware
    for name, value in options.items():
        arguments += [f"--rig-{name}" + ("" if value is True else f"={value}")] * bool(value)
    with (
        tempfile.TemporaryDirectory() as folder,
        redirect_stdout(sys.stderr if wants_json() else sys.stdout),
    ):
        # Whatever project this is run in, its own pytest settings and tests stay out of it.
        (settings := Path(folder, "pytest.ini")).write_text("[pytest]\npython_files =\n")
        arguments += ["-c", str(settings), "--rootdir=.", "--noconftest", "-p", "no:cacheprovider"]
        code = pytest.main(
            [*arguments, "-v", "-rs", "--assert=plain", "--no-header", *map(str, files)]
        )
    if wants_json() and junit.exists():
        suite = ElementTree.parse(junit).getroot()[0].attrib
        counts = {name: int(suite[name]) for name in ("tests", "failures", "errors", "skipped")}
        finished = code in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        report(counts | {"finished": finished, "junit": str(junit), "report": str(page)}, "")
    if code != pytest.ExitCode.OK:
        raise click.exceptions.Exit(REJECTED if code == pytest.ExitCode.TESTS_FAILED else BAD_INPUT)
