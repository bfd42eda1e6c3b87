import pytest

from plugins.plugin_utils.roll import variables
from tests.awx import CHECKOUT, DEFINITIONS
from tools import variables_page


@pytest.mark.parametrize("question", DEFINITIONS["awx_questions"].values(), ids=lambda question: question["variable"])
def test_a_question_is_about_a_variable_that_takes_each_of_its_answers(question):
    name, defaults = question["variable"].removeprefix("k8s_"), variables.parse({})
    assert name.removeprefix("refit_") in variables_page.meanings()
    assert variables.parse({name: question.get("default", "")}) == defaults
    for choice in question.get("choices", []):
        assert choice in str(getattr(variables.parse({name: choice}), name.removeprefix("refit_"))).lower()


def test_every_playbook_has_a_template_and_the_workflow_asks_only_what_they_take():
    templates = DEFINITIONS["awx_job_templates"]
    assert set(templates) == {path.stem for path in (CHECKOUT / "playbooks").glob("[a-z]*.yml")}
    asked = {name for template in templates.values() for name in template["questions"]}
    assert asked | {"workflow_deadline"} == set(DEFINITIONS["awx_questions"]) >= set(DEFINITIONS["awx_workflow_questions"])
    for step in DEFINITIONS["awx_workflow"]:
        assert all(name.removeprefix("refit_") in templates[step["template"]]["questions"] for name in step.get("extra_data", {}))


def test_the_nightly_check_is_an_assessment_that_fails_and_answers_only_its_survey():
    schedule = DEFINITIONS["awx_schedule"]
    questions = DEFINITIONS["awx_job_templates"][schedule["template"]]["questions"]
    assert (schedule["template"], variables.parse(schedule["extra_data"]).fail_on_blockers) == ("assess", True)
    assert {name.removeprefix("refit_") for name in schedule["extra_data"]} <= set(questions)


def test_the_page_of_variables_is_current():
    assert (CHECKOUT / "docs/variables.md").read_text() == variables_page.render()
