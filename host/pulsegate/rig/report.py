"""One HTML page about a run, with nothing outside it."""

import base64
from pathlib import Path
from typing import Any

import pytest

_TRANSCRIPT_LINES = 60
_OUTCOMES = ("failed", "not loaded", "unfinished", "skipped", "passed")  # as the page orders them


class Report:
    """A pytest plugin. It learns of each board from the tests' properties, as JUnit XML does."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._results: dict[str, dict[str, Any]] = {}

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._note_trouble(report, "not loaded")

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._result(nodeid)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        result = self._result(report.nodeid)
        result |= dict(report.user_properties) | {"seconds": result["seconds"] + report.duration}
        if not report.passed:
            self._note_trouble(report, report.outcome)
        elif report.when == "call":
            result["outcome"] = "passed"

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if self._path:
            started = sum(one["outcome"] != "not loaded" for one in self._results.values())
            self._write(self._path, exitstatus, max(0, session.testscollected - started))

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        results = self._results.values()
        for board in sorted({result["board"] for result in results} - {""}):
            terminalreporter.write_line(f"The rig ran on {board}")
        for result in results:
            if "evidence" in result and result["outcome"] == "failed":
                terminalreporter.write_line(f"Evidence: {result['evidence']}")
        if self._path:
            terminalreporter.write_line(f"The rig's report is {self._path}")

    def _result(self, name: str) -> dict[str, Any]:
        blank = {"outcome": "unfinished", "seconds": 0, "reason": "", "detail": "", "board": ""}
        return self._results.setdefault(name, {"name": name} | blank)

    def _note_trouble(self, report: pytest.TestReport | pytest.CollectReport, outcome: str) -> None:
        result, trouble = self._result(report.nodeid), report.longrepr
        detail = trouble[2] if isinstance(trouble, tuple) else report.longreprtext
        reason = getattr(getattr(trouble, "reprcrash", None), "message", detail)
        result["reason"] = result["reason"] or reason.removeprefix("Failed: ")
        result |= {"outcome": outcome, "detail": result["detail"] + detail}

    def _write(self, path: Path, exit_code: int, not_run: int) -> None:
        from jinja2 import Template

        results = [result | _evidence(result.get("evidence")) for result in self._results.values()]
        results.sort(key=lambda result: _OUTCOMES.index(result["outcome"]))
        outcomes = [result["outcome"] for result in results]
        counts = {one: outcomes.count(one) for one in outcomes} | {"not run": not_run}
        page = Template(Path(__file__).with_suffix(".html").read_text(), autoescape=True)
        text = page.render(results=results, counts=counts, verdict=_verdict(exit_code, outcomes))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


def _verdict(exit_code: int, outcomes: list[str]) -> str:
    if "not loaded" in outcomes:
        return "A file could not be loaded"
    if exit_code == pytest.ExitCode.OK and "passed" in outcomes:
        return "Passed"
    if exit_code in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
        return "Nothing was tested"
    return "Failed" if exit_code == pytest.ExitCode.TESTS_FAILED else "Stopped before the end"


def _evidence(folder: str | None) -> dict[str, str]:
    if folder is None:
        return {}
    lines = Path(folder, "transcript.txt").read_text().splitlines()[-_TRANSCRIPT_LINES:]
    plot = base64.b64encode(Path(folder, "plot.png").read_bytes()).decode()
    return {"plot": plot, "transcript": "\n".join(line[:200] for line in lines)}
