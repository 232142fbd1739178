"""One HTML page about a run, with nothing outside it."""

import base64
from pathlib import Path
from typing import Any

import pytest

_TRANSCRIPT_LINES = 60


class Report:
    """A pytest plugin. It learns of each board from the tests' properties, as JUnit XML does."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._results: dict[str, dict[str, Any]] = {}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        blank = {
            "name": report.nodeid,
            "outcome": "passed",
            "seconds": 0,
            "message": "",
            "board": "",
        }
        result = self._results.setdefault(report.nodeid, blank)
        result |= dict(report.user_properties) | {"seconds": result["seconds"] + report.duration}
        if not report.passed:
            text = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
            result |= {"outcome": report.outcome, "message": result["message"] + text}

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        results = self._results.values()
        for board in sorted({result["board"] for result in results} - {""}):
            terminalreporter.write_line(f"The rig ran on {board}")
        for result in results:
            if "evidence" in result and result["outcome"] == "failed":
                terminalreporter.write_line(f"Evidence: {result['evidence']}")
        if self._path:
            self._write(self._path)
            terminalreporter.write_line(f"The rig's report is {self._path}")

    def _write(self, path: Path) -> None:
        from jinja2 import Template

        results = [result | _evidence(result.get("evidence")) for result in self._results.values()]
        page = Template(Path(__file__).with_suffix(".html").read_text(), autoescape=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page.render(results=results), encoding="utf-8")


def _evidence(folder: str | None) -> dict[str, str]:
    if folder is None:
        return {}
    lines = Path(folder, "transcript.txt").read_text().splitlines()[-_TRANSCRIPT_LINES:]
    plot = base64.b64encode(Path(folder, "plot.png").read_bytes()).decode()
    return {"plot": plot, "transcript": "\n".join(line[:200] for line in lines)}
