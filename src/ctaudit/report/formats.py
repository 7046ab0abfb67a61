"""The files that a run can be written as. Each becomes an option of the same name."""

from collections.abc import Callable
from typing import NamedTuple

from ctaudit.model.results import Run
from ctaudit.report import html, junit, markdown, sarif


class Format(NamedTuple):
    render: Callable[[Run], str]
    help: str


FORMATS = {
    "json": Format(lambda run: run.model_dump_json() + "\n", "Write the results as JSON."),
    "html": Format(html.render, "Write the audit report, as one HTML page."),
    "sarif": Format(sarif.render, "Write the findings as SARIF 2.1.0, for code scanning."),
    "junit": Format(junit.render, "Write one test for each target and build, as JUnit XML."),
    "markdown": Format(markdown.render, "Write a job summary in Markdown."),
}
