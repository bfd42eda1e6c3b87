"""A node that is an image folder.

Reading, writing, restoring and the journal are refit's own node code. What only a running machine has is simulated:
systemd, the runtime, the reboot, update-grub, the kubelet and kube-proxy. It asserts what would harm a real node.
"""

import base64
import contextlib
import fcntl
import json
import re
from datetime import datetime, timezone
from pathlib import Path

from plugins.module_utils import changes, journal, operations, services
from plugins.module_utils.boot import arguments, debian, grubenv, trial
from plugins.module_utils.containerd import pulls, staging
from plugins.module_utils.distributions import distributions
from plugins.module_utils.errors import RefitError, failure
from plugins.module_utils.probes.system import REBOOT_FILE
from plugins.module_utils.units import flag
from plugins.module_utils.waiting import wait_until_clear
from plugins.plugin_utils.api import objects, workloads
from plugins.plugin_utils.api.errors import ApiError
from plugins.plugin_utils.model.node import Node
from tests.distributions import rancher
from tests.images import Image
from tests.integration.cluster import READY, path_of

OLD_CONTAINERD = "1.7.24"
LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
_RESIDENTS = "/api/v1/namespaces/kube-system/pods"
_PROGRAM = "/usr/local/bin/containerd"
_STAGED = f"{staging.FOLDER}/staged"
_MENU = """set default="${{next_entry}}"
set default="0"
menuentry 'Debian' $menuentry_id_option 'simple' {{
\tlinux\t/vmlinuz-6.1.0-40 root=/dev/vda1 {arguments}
}}
source $prefix/custom.cfg
"""


class ImageNode(Node):
    """Its running state is a file beside the image, so that each task of a playbook finds it."""

    MANIFEST = "/etc/kubernetes/manifests/agent.yaml"
    CONFIG = "/etc/containerd/config.toml"

    def __init__(self, root, name, api):
        self.image, self.name, self.api = Image(root), name, api
        self._file = Path(f"{root}.json")
        self.visits = 0

    @classmethod
    def create(cls, root, name, cluster):
        image, node = Image.of_lab_node(root), cls(root, name, cluster.api)
        image.write("/etc/os-release", "ID=debian\n")
        image.write(trial.GRUBENV, grubenv.with_variable("", "saved_entry", ""))
        image.write("/sys/fs/cgroup/cgroup.controllers", "cpuset cpu memory pids")
        for folder in ("/usr/local/bin", "/usr/local/lib", "/etc/sysctl.d"):
            (image / folder).mkdir(parents=True, exist_ok=True)
        node._update_grub()
        node._file.write_text(json.dumps({"boots": 0}))
        cluster.add_node(name)
        # The real DaemonSet controller is too slow for hundreds of rolls, so `sync` follows the label in its place.
        cluster.api.request("PATCH", f"/api/v1/nodes/{name}", {"metadata": {"labels": {"kubernetes.io/os": "image"}}})
        cluster.add(LEASES, {"metadata": {"name": name}, "spec": {}})
        node.ask_to_reboot()
        return node

    @property
    def running(self):
        return json.loads(self._file.read_text())

    def files(self):
        return {path: state for path, state in self.image.tree().items() if not path.startswith(("/proc", "/sys", staging.FOLDER))}

    def observed(self):
        self.sync()
        return {
            **{key: self.running[key] for key in ("cgroup", "containerd", "driver", "kubelet")},
            "static Pod": not self._has_references(),
            "kube-proxy": self._proxy_mode(),
        }

    def at_step(self, step):
        """Tests put their faults here."""

    def send(self, requests, timeout):
        self.visits += 1
        results = []
        for request in json.loads(json.dumps(requests)):
            try:
                self.at_step(request["step"])
                results.append(self._perform(request))
            except RefitError as error:
                return {"results": results, "error": failure(error)}
        return json.loads(json.dumps({"results": results}))

    def command(self, text):
        if "boot_id" in text:
            return self.image.host.boot_id()
        if "memory.max" in text:
            return str(128 << 20) if self.running["cgroup"] == "v2" else ""
        return "cgroup2fs" if self.running["cgroup"] == "v2" else "tmpfs"

    def upload(self, path):
        return str(path)

    def disconnect(self):
        pass

    def ask_to_reboot(self):
        host = self.image.host
        is_trial = grubenv.variables(host.text(trial.GRUBENV)).get("next_entry") == trial.ENTRY_ID
        if is_trial:
            grubenv.write(host, trial.GRUBENV, "next_entry", "")
        line = re.search(r"linux\t\S+ (.*)", host.text(trial.CUSTOM if is_trial else debian.MENU)).group(1)
        is_v2, boots = arguments.V2 in line, self.running["boots"] + 1
        self.image.write("/proc/cmdline", line)
        (self.image / REBOOT_FILE).unlink(missing_ok=True)
        self.image.write("/proc/self/mounts", f"none /sys/fs/cgroup {'cgroup2' if is_v2 else 'tmpfs'} rw\n")
        self.image.write("/proc/sys/kernel/random/boot_id", f"{self.name}-boot-{boots}")
        self._set(boots=boots, cgroup="v2" if is_v2 else "v1")
        self._start()

    def sync(self):
        """Does once what a running kubelet keeps doing, or what the cluster does about a silent one."""
        with self._reporting():
            if not self.running["kubelet"]:
                self._report(conditions=[{"type": "Ready", "status": "Unknown"}])
                return
        self.renew_lease()
        wanted = self._resident_pods()
        pods = {pod["metadata"]["name"]: pod for pod in workloads.pods_on(self.api, self.name)}
        # Another kubelet, in a playbook's task, may have been quicker.
        with contextlib.suppress(ApiError):
            for name in wanted.keys() - pods.keys():
                spec = {"nodeName": self.name, "containers": [{"name": "main", "image": "none", "resources": {"requests": {"cpu": "1m"}}}]}
                pods[name] = self.api.request("POST", _RESIDENTS, {"metadata": {"name": name, **wanted[name]}, "spec": spec})
            for name, pod in pods.items():
                if objects.is_leaving(pod) or (objects.resident_id(pod) and name not in wanted):
                    self.api.delete(path_of(pod), gracePeriodSeconds=0)
                elif not objects.is_ready(pod):
                    self.api.request("PATCH", f"{path_of(pod)}/status", {"status": {"phase": "Running", "conditions": READY}})

    def renew_lease(self):
        now = f"{datetime.now(timezone.utc):%Y-%m-%dT%H:%M:%S.%f}Z"
        self.api.request("PATCH", f"{LEASES}/{self.name}", {"spec": {"renewTime": now}})

    def _resident_pods(self):
        """The static Pod's mirror and the kube-proxy that the node's label asks for, with their metadata."""
        wanted = {} if self._has_references() else {f"agent-{self.name}": {"annotations": {"kubernetes.io/config.mirror": "hash"}}}
        label = self.api.get(f"/api/v1/nodes/{self.name}")["metadata"]["labels"].get(objects.PROXY_LABEL)
        if label != "none" and "own_proxy" not in self.running:
            name = f"kube-proxy-refit-{label}" if label else "kube-proxy"
            owner = {"apiVersion": "example.org/v1", "kind": "DaemonSet", "name": name, "uid": name, "controller": True}
            wanted[f"{name}-{self.name}"] = {"ownerReferences": [owner]}
        return wanted

    def _perform(self, request):
        name, arguments = request["name"], request["arguments"]
        if simulated := getattr(self, f"_do_{name}", None):
            if name in operations.WITH_CHECK_MODE:
                return simulated(check_mode=request["check_mode"], **arguments)
            return {} if request["check_mode"] else simulated(**arguments) or {}
        assert name in ("write", "restore", "prune", "put_back", "note_origin", "unstage") or name.startswith("reboot_"), (
            f"{name} is not simulated"
        )
        result = operations.perform(self.image.host, request)
        if not request["check_mode"]:
            assert not self.running["kubelet"] or self.CONFIG not in result.get("paths", [])
            if arguments.get("loader") or name == "restore":
                self._update_grub()
        return result

    def _do_read(self, check_mode, **arguments):
        result = operations.perform(self.image.host, {"name": "read", "arguments": arguments, "check_mode": check_mode})
        facts, running = result["facts"], self.running
        if "system" in facts:
            facts["system"].update(kernel="6.1.0-40", architecture="x86_64", glibc="2.36", systemd=252)
        if "containerd" in facts:
            daemon = {"version": running["containerd"], "cgroup_driver": running["driver"], "sandbox_image": "pause:3.8"}
            facts["containerd"]["running"] = daemon
        if "proxy" in facts:
            mode = self._proxy_mode()
            facts["proxy"].update(mode=mode, ipvs_interface=mode == "ipvs", nft="1.0.6", has_iptables=True, routes=["0.0.0.0/0.0.0.0"])
        return {**result, "is_live": True}

    def _do_release(self, check_mode, run, state, version, source, file=None, sha256=None, must_be_staged=False):
        if file:
            self.image.write(_STAGED, version)
            self.image.write(f"{staging.FOLDER}/containerd-{version}/sha256.json", "{}")
        needs_file = not (self.image / _STAGED).exists()
        assert check_mode or not (needs_file and must_be_staged)
        if state == "staged":
            return {"changed": bool(file), "needs_file": needs_file, "architecture": "x86_64", "glibc": "2.36"}
        assert check_mode or not self.running["kubelet"]
        program = [changes.file_change(_PROGRAM, version.encode())]
        return changes.apply(self.image.host, run, "containerd", program, check_mode, origin=self.running["containerd"])

    def _do_dump_configs(self, version, source, files, image):
        return {"dumps": dict.fromkeys(("old", "old_defaults", "new"), base64.b64encode(b"version = 2").decode())}

    def _do_package_lock_wait(self, timeout, is_undo, run):
        pass

    def _do_note_proof(self, digest):
        staging.write_note(self.image.host, staging.PROOF, digest)

    def _do_stop(self, node, goal, undoing, reboot, pods):
        self.stopped_with = pods
        assert self.api.get(f"/api/v1/nodes/{self.name}")["spec"].get("unschedulable"), "the kubelet is stopped on a node in service"
        workload = [pod for pod in workloads.pods_on(self.api, self.name) if objects.controller_of(pod).get("kind") == "Job"]
        assert not workload, "the kubelet is stopped under its Pods"
        with journal.writing(self.image.host) as log:
            log.node, log.undoing = node, {"boot_id": self.image.host.boot_id(), "goal": goal} if undoing else None
            log.save()
            services.keep_command_line(self.image.host)
        self._set(kubelet=False)
        return {"changed": True, "reboot_required": reboot or goal.get("cgroup") not in (None, self.running["cgroup"])}

    def _do_start(self, timeout):
        self._start()
        with journal.writing(self.image.host) as log:
            log.undoing = None
            log.save()

    def _do_restart_kubelet(self):
        self._set(kubelet_restarts=self.running.get("kubelet_restarts", 0) + 1)

    def _do_static_pods_wait(self, node, pods, timeout):
        assert f'refit.k8s/revision: "{pods[0]["revision"]}"' in self.image.host.text(self.MANIFEST)
        self.sync()

    def _do_pull_baseline(self):
        assert self.running["kubelet"]

    def _do_pull_compare(self, timeout, is_restore, waived):
        return {"notes": [pulls.NONE_PROVEN]} if self.running.get("pulls_nothing") else {}

    def _do_pod_network_baseline(self, pod, probes):
        self._set(has_network_baseline=bool(probes))
        assert not probes or pod in [item["metadata"]["uid"] for item in workloads.pods_on(self.api, self.name)]

    def _do_pod_network_compare(self, pod, probes):
        assert pod in [item["metadata"]["uid"] for item in workloads.pods_on(self.api, self.name)]
        return {"silent": [], "lost": [], "unproven": []}

    def _do_proxy_baseline(self, run, probes, metrics_port):
        assert probes

    def _do_proxy_clean_up(self, node_ports, timeout):
        assert not self._proxy_mode(), "rules are removed under a running kube-proxy"

    def _do_proxy_stop(self, kind, mode, metrics_port, node_ports, timeout):
        self._set(own_proxy=None)

    def _do_proxy_start(self, kind):
        self._set(own_proxy=re.search(r"--proxy-mode=(\w+)", self.image.host.text("/etc/systemd/system/kube-proxy.service")).group(1))

    def _do_proxy_compare(self, run, mode, api, without, metrics_port, timeout):
        def wrong_mode():
            self.sync()
            return None if self._proxy_mode() == mode else f"kube-proxy reports mode {self._proxy_mode()}, not {mode}"

        wait_until_clear(wrong_mode, timeout)
        return {"silent": []}

    def _start(self):
        host = self.image.host
        version = host.text(_PROGRAM) or OLD_CONTAINERD
        driver = "systemd" if "SystemdCgroup = true" in host.text(self.CONFIG) else "cgroupfs"
        self._set(kubelet=True, containerd=version, driver=driver)
        info = {"bootID": host.boot_id(), "containerRuntimeVersion": f"containerd://{version}"}
        with self._reporting():
            self._report(nodeInfo=info, conditions=READY)

    @contextlib.contextmanager
    def _reporting(self):
        """Keeps a report of a silent kubelet from landing after that of its start, which another process makes only once."""
        with open(self._file.with_suffix(".lock"), "wb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def _report(self, **status):
        self.api.request("PATCH", f"/api/v1/nodes/{self.name}/status", {"status": status})

    def _update_grub(self):
        sources = "".join(map(self.image.host.text, debian.DebianGrub().sources(self.image.host)))
        self.image.write(debian.MENU, _MENU.format(arguments=" ".join(re.findall(r"systemd\.unified_cgroup_hierarchy=\d", sources))))

    def _proxy_mode(self):
        if "own_proxy" in self.running:
            return self.running["own_proxy"]
        for pod in workloads.pods_on(self.api, self.name):
            if (owner := objects.controller_of(pod).get("name", "")).startswith("kube-proxy"):
                return owner.partition("-refit-")[2] or "ipvs"
        return None

    def _has_references(self):
        return "secretName" in self.image.host.text(self.MANIFEST)

    def _set(self, **state):
        # The kubelet may be a thread, which must never see half a file.
        partial = self._file.with_suffix(".new")
        partial.write_text(json.dumps({**self.running, **state}))
        partial.replace(self._file)


class Rke2Node(ImageNode):
    """Its kube-proxy takes the mode that its config files come to."""

    MANIFEST = "/var/lib/rancher/rke2/agent/pod-manifests/agent.yaml"
    CONFIG = "/var/lib/rancher/rke2/agent/etc/containerd/config.toml"

    @classmethod
    def in_place_of(cls, other):
        rancher(other.image.root, "rke2")
        node = cls(other.image.root, other.name, other.api)
        node._start()
        return node

    def _start(self):
        super()._start()
        self._do_proxy_start("distribution")

    def _do_proxy_start(self, kind):
        self._set(own_proxy=flag(distributions.detect(self.image.host).proxy()["flags"], "--proxy-mode"))
