import getpass
import os
import re
import socket

from ..module_utils.errors import RefitError
from ..plugin_utils.ansible_side.action import ApiAction, new_run_id, plain
from ..plugin_utils.api import credentials
from ..plugin_utils.model.nested import Json
from ..plugin_utils.plan import snapshots
from ..plugin_utils.roll import variables as settings


class ActionModule(ApiAction):
    OPTIONS = {
        "command": {"type": "str", "choices": ["assess", "stage", "migrate", "rollback", "finalize"], "required": True},
        "given_batch": {"type": "bool", "default": False},
        "only": {"type": "str"},
    }

    def perform(self, options: Json) -> Json:
        if (strategy := self._task.get_play().strategy) not in ("linear", "ansible.builtin.linear"):
            raise RefitError(f"refit needs the linear strategy, so that a batch moves together; this play uses {strategy}")
        self._refuse_differences()
        given = {name: plain(self._templar.template(self.variables[name])) for name in self.variables if name.startswith(settings.PREFIX)}
        parsed = settings.parse(given)
        if options["only"]:
            parsed["migrations"] = [options["only"]]
        if parsed["snapshot"] and options["command"] != "assess":
            raise RefitError(f"refit_snapshot is for refit.k8s.assess alone. {options['command']} has to see the nodes as they are now")
        if parsed["snapshot"]:
            parsed |= snapshots.fixed_settings(snapshots.load(parsed["snapshot"], parsed["migrations"]), parsed, settings.answered(given))
        if options["given_batch"]:
            for name in ("max_batches", "deadline", "approved_plan"):
                if parsed[name]:
                    raise RefitError(f"refit_{name} is about a whole roll, and a role sees one batch. Use the playbook refit.k8s.migrate")
        run, lender = new_run_id(), self._lender_of_credentials(parsed)
        if lender:
            parsed["kubeconfig"] = os.path.join(self.scratch, "refit-admin.conf")
        return {
            "lender": lender,
            "settings": parsed,
            "run": run,
            "holder": self._holder(run),
            "command": options["command"],
            "given_batch": options["given_batch"],
        }

    def _lender_of_credentials(self, parsed: Json) -> str:
        if parsed["snapshot"] or not credentials.are_absent(parsed["kubeconfig"], parsed["context"], os.environ):
            return ""
        return str(next(iter(self.variables["groups"].get(credentials.CONTROL_PLANE_GROUP, [])), ""))

    def _refuse_differences(self) -> None:
        """One plan covers all hosts, so a value for only some of them would be ignored or spread to the rest."""
        first: tuple[str, Json] | None = None
        for host in self.variables["ansible_play_hosts_all"]:
            variables = self.variables["hostvars"][host]
            own = {name: plain(variables[name]) for name in variables if name.startswith(settings.PREFIX)}
            first = first or (host, own)
            for name in sorted({*own, *first[1]}):
                if own.get(name) != first[1].get(name):
                    raise RefitError(f"{name} differs between {first[0]} and {host}. Set it for all hosts, or run each group with --limit")

    def _holder(self, run: str) -> str:
        if "awx_job_id" in self.variables:
            who = f"{self.variables.get('awx_user_name', 'awx')}@awx-job-{self.variables['awx_job_id']}"
        else:
            try:
                who = f"{getpass.getuser()}@{socket.gethostname()}"
            except (KeyError, OSError):
                who = socket.gethostname()
        # It has to survive being pasted into a command line.
        return re.sub(r"[^\w@.-]", "_", f"{who}-{run}")
