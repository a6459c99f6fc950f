"""The data in matrices/logs agrees with itself and with the code that reads it."""

import re
from string import Formatter

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet

from envbuild.doctor.kinds import EXPLAINERS
from envbuild.doctor.known_names import load_names
from envbuild.doctor.signatures import load_rules, outline
from tests.support.logs import diagnose

RULES = load_rules()
EVERY = (*RULES.facts, *RULES.signatures, *RULES.errors, *RULES.harmless)
# Hypothesis seldom finds a text that suits what a pattern looks ahead or back for.
GENERABLE = [rule for rule in EVERY if not re.search(r"\(\?(?:<?=|<!)", rule.pattern.pattern)]


def test_every_pattern_has_a_word_to_look_for_first():
    assert [
        rule.pattern.pattern for rule in EVERY if not all(each and b"\n" not in each for each in rule.needles)
    ] == []


def test_every_signature_has_a_message_or_an_explainer():
    assert {rule.explain for rule in RULES.signatures} == {*EXPLAINERS, None}
    assert [rule.pattern.pattern for rule in RULES.signatures if not (rule.explain or rule.message)] == []


def test_every_name_in_a_message_is_a_group():
    for rule in RULES.signatures:
        texts = (rule.message, *rule.install, *dict(rule.remedies).values())
        names = {name for text in texts for _, name, _, _ in Formatter().parse(text) if name is not None}
        assert names <= {*rule.pattern.groupindex, "package"}, rule.message


def test_every_known_change_is_found_from_its_error():
    for row in load_names().drift:
        name = row.names[0].replace("*", "")
        owner, _, last = name.rpartition(".")
        function, _, keyword = name.rstrip(")").partition("(")
        if keyword:
            errors = f"TypeError: {function}() got an unexpected keyword argument '{keyword}'"
        else:
            errors = (
                f"ModuleNotFoundError: No module named '{name}'\n"
                + f"AttributeError: '{owner}' object has no attribute '{last}'"
            )
        assert row.package in {each.subject for each in diagnose(errors).findings}, name
        assert SpecifierSet(row.works)


@pytest.mark.long
@pytest.mark.parametrize("rule", GENERABLE, ids=range(len(GENERABLE)))
@settings(max_examples=10, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
@given(data=st.data())
def test_whatever_a_pattern_matches_has_a_needle_and_gets_an_answer(rule, data):
    text = data.draw(st.from_regex(rule.pattern))
    assert any(needle in outline(text) for needle in rule.needles)
    diagnosis = diagnose(text.encode(errors="replace"))
    assert diagnosis.remedy or all(each.severity == "info" for each in diagnosis.findings)
