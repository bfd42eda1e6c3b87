"""awx/load.yml, with the real modules of awx.awx."""

import json
import os
import re

from tests import awx_server
from tests.awx import CHECKOUT, DEFINITIONS
from tests.playbooks import Run

NAMES = {"organization": "Default", "project": "refit.k8s", "inventory": "production", "execution_environment": "refit"}


def test_the_loader_makes_the_workflow_and_the_schedule_and_a_second_run_changes_nothing():
    awx = awx_server.Awx()
    own = awx.add("organizations", name="Default")["id"]
    for collection, name in (
        ("projects", "refit.k8s"),
        ("inventories", "production"),
        ("execution_environments", "refit"),
        ("credentials", "nodes"),
    ):
        awx.add(collection, name=name, organization=own)
    awx.add("job_templates", name="refit assess", organization=awx.add("organizations", name="Another")["id"])
    variables = json.dumps({**{f"awx_{key}": name for key, name in NAMES.items()}, "awx_credentials": ["nodes"]})
    with awx_server.serving(awx) as address:
        environment = {
            "CONTROLLER_HOST": address,
            "CONTROLLER_OAUTH_TOKEN": "token",
            "ANSIBLE_COLLECTIONS_PATH": os.environ["AWX_COLLECTION"],
        }
        outputs = [Run(CHECKOUT / "awx/load.yml", "-e", variables, env=environment).succeeds().output for _time in range(2)]
    assert ([re.search(r"changed=(\d+)", output)[1] for output in outputs], awx.unknown) == (["5", "0"], [])

    step, chain = awx.of("workflow_job_template_nodes")[0], []
    while step:
        chain.append(awx.items[step["unified_job_template"]]["name"])
        step = next((awx.items[number] for number in awx.links[step["id"], "success_nodes"]), None)
    assert chain == [f"refit {step['template']}" if "template" in step else step["identifier"] for step in DEFINITIONS["awx_workflow"]]
    assert chain[-2:] == ["approve-finalize", "refit finalize"]
    (migrate,) = [item for item in awx.of("job_templates") if item["name"] == "refit migrate"]
    assert json.loads(migrate["extra_vars"]) == DEFINITIONS["awx_job_templates"]["migrate"]["extra_vars"]
    (schedule,) = awx.of("schedules")
    template = awx.items[schedule["unified_job_template"]]
    assert (template["name"], template["organization"], "FREQ=DAILY" in schedule["rrule"]) == ("refit assess", own, True)
    assert schedule["extra_data"] == {"refit_fail_on_blockers": "true"}
