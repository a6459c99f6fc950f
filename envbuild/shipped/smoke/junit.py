"""A report as JUnit XML, which CI systems show."""

import re
from collections.abc import Collection, Mapping
from xml.etree import ElementTree

from envbuild.shipped.smoke.types import Report

_KINDS = {"skip": "skipped", "FAIL": "failure"}
_NOT_XML = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def junit_xml(
    reports: "Mapping[str, Report]", require_gpu: "bool | Collection[str]" = False, errors: "Collection[str]" = ()
) -> str:
    """Return JUnit XML with a suite for each report. One that proves less than was asked has a case that says so.

    `require_gpu` holds for all, or for those that it names. `errors` names the checks that fail where a test could not
    be run, which JUnit tells from a failure.
    """
    root = ElementTree.Element("testsuites")
    for title, report in reports.items():
        required = require_gpu if isinstance(require_gpu, bool) else title in require_gpu
        cases = [(c.name, "error" if c.name in errors else _KINDS.get(c.mark), c.detail) for c in report.checks]
        if report.status == "built":
            cases.append(("envbuild.smoke", "skipped", "the smoke test was not run"))
        elif report.device != "gpu" and (required or report.status == "unproven"):
            cases.append(("envbuild.gpu", "failure" if required else "skipped", "the test did not run on a GPU"))
        kinds = [kind for _, kind, _ in cases]
        counts = {"tests": len(cases), "failures": kinds.count("failure"), "skipped": kinds.count("skipped")}
        suite = ElementTree.SubElement(
            root, "testsuite", {k: str(v) for k, v in counts.items()}, name=title, errors=str(kinds.count("error"))
        )
        properties = ElementTree.SubElement(suite, "properties")
        for name, value in (("status", "not-run" if "error" in kinds else report.status), ("device", report.device)):
            ElementTree.SubElement(properties, "property", name=name, value=value)
        for name, kind, detail in cases:
            case = ElementTree.SubElement(suite, "testcase", classname=name.partition(".")[0], name=name)
            text = _NOT_XML.sub("", detail)
            summary = {"message": text.partition("\n")[0]} if kind else {}
            ElementTree.SubElement(case, kind or "system-out", summary).text = text
    if hasattr(ElementTree, "indent"):
        ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
