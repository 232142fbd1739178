"""Runs the command line in this process."""

import json

from click.testing import CliRunner

from pulsegate.cli import main


def run(*arguments):
    result = CliRunner().invoke(main, map(str, arguments), catch_exceptions=False)
    return result.exit_code, result.stdout, result.stderr


def run_json(*arguments):
    code, output, _ = run(*arguments, "--json")
    return code, json.loads(output)
