"""Jobs as AWX runs them: ansible-runner on a project checkout, K8S_AUTH_* as the only credential, and strings as answers."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import ansible_runner
import yaml

from .playbooks import CORE_ONLY

CHECKOUT = Path(__file__).parents[1]
DEFINITIONS = yaml.safe_load((CHECKOUT / "awx/templates.yml").read_text().replace("!unsafe ", ""))


@dataclass
class Job:
    status: str
    log: str
    artifacts: dict


class Project:
    def __init__(self, folder, kubeconfig, inventory):
        """The credential takes its address and token from `kubeconfig`, and its CA from the lab's folder beside it."""
        config = yaml.safe_load(kubeconfig.read_text())
        self.token = config["users"][0]["user"]["token"]
        self.checkout = shutil.copytree(CHECKOUT, folder / "project", ignore=shutil.ignore_patterns(".git"))
        self._folder, self._inventory = folder, inventory
        self._environment = {
            "ANSIBLE_COLLECTIONS_PATH": str(folder / "synced"),
            "ANSIBLE_NOCOLOR": "1",
            "ANSIBLE_FORCE_COLOR": "0",
            "PYTHONPATH": CORE_ONLY,
            "KUBECONFIG": str(folder / "no-kubeconfig"),
            "K8S_AUTH_HOST": config["clusters"][0]["cluster"]["server"],
            "K8S_AUTH_API_KEY": self.token,
            "K8S_AUTH_VERIFY_SSL": "True",
            "K8S_AUTH_SSL_CA_CERT": str(kubeconfig.parent / "pki/ca.crt"),
        }
        sync = ["ansible-galaxy", "collection", "install", "--offline", "--requirements-file", "collections/requirements.yml"]
        subprocess.run(sync, cwd=self.checkout, env={**os.environ, **self._environment}, stdin=subprocess.DEVNULL, check=True)

    def use_token_of(self, kubeconfig):
        self.token = self._environment["K8S_AUTH_API_KEY"] = yaml.safe_load(kubeconfig.read_text())["users"][0]["user"]["token"]

    def launch(self, name, variables):
        """`variables` win over the survey's defaults, and those over the template's own."""
        template = DEFINITIONS["awx_job_templates"][name]
        questions = [DEFINITIONS["awx_questions"][key] for key in template["questions"]]
        defaults = {question["variable"]: question["default"] for question in questions if "default" in question}
        # ansible-runner would mix these into the next job.
        shutil.rmtree(self._folder / "env", ignore_errors=True)
        job = ansible_runner.run(
            private_data_dir=str(self._folder),
            playbook=f"playbooks/{name}.yml",
            inventory=self._inventory,
            extravars={**template.get("extra_vars", {}), **defaults, **variables},
            envvars=self._environment,
            quiet=True,
        )
        (artifacts,) = [event["event_data"].get("artifact_data", {}) for event in job.events if event["event"] == "playbook_on_stats"]
        return Job(job.status, Path(job.config.artifact_dir, "stdout").read_text(), artifacts)
