"""The files that a run can be written as. Each becomes an option of the same name."""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from ctaudit.model.results import Run


class Format(NamedTuple):
    render: Callable[[Run], str]
    help: str


def _render_of(module: str) -> Callable[[Run], str]:
    """A module is loaded only when its format is asked for, so that the command starts sooner."""
    return lambda run: import_module(f"ctaudit.report.{module}").render(run)


FORMATS = {
    "json": Format(lambda run: run.model_dump_json() + "\n", "Write the results as JSON."),
    "html": Format(_render_of("html"), "Write the audit report, as one HTML page."),
    "sarif": Format(_render_of("sarif"), "Write the findings as SARIF 2.1.0, for code scanning."),
    "junit": Format(_render_of("junit"), "Write one test for each target and build, as JUnit XML."),
    "markdown": Format(_render_of("markdown"), "Write a job summary in Markdown."),
}
