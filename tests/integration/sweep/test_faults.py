"""The real runner with a failure or a kill at every step, also inside the visits. Each ends in a state that docs/failures.md lists."""

import itertools

import pytest

from plugins.module_utils.containerd import staging
from plugins.module_utils.errors import RefitError
from tests.rolls import MIGRATED, ORIGINAL, Killed

# By the phase in which a step begins, the state in which its failure leaves the node.
FORWARDS = {"done": "untouched", "drain": "untouched", "apply": "restored", "verify": "restored", "settle": "in_service"}
BACKWARDS = {**FORWARDS, "apply": "kept", "verify": "kept"}
LAST_CHECK = "Verify what the node runs"
# A resumed run leaves out what it does only once, an edit that is made already with its check, and a reboot that has happened.
DONE_BY_THE_KILLED_RUN = {
    "Take kube-proxy off the node",
    "Check that the files are as they were read",
    "Write the files and swap the manifests",
    "Keep IP forwarding on",
    "Keep the config's meaning",
    "Put containerd on the systemd driver",
    "Put the kubelet on the systemd driver, and boot cgroup v2",
    "Reboot",
    "Remove the old mode's rules",
    "Make the boot entry permanent",
}


def points(steps, start=1):
    """The number and name of each step after the first inspection. Of neighbours with one name, the last stands for all."""
    return [list(group)[-1] for _name, group in itertools.groupby(list(enumerate(steps))[start:], key=lambda point: point[1])]


class Sweep:
    def __init__(self, site):
        self.site, self.files = site, site.node.files()

    def roll(self, command, faults=None):
        if faults and command == "migrate":
            # With a release left from an earlier run, the steps would have other numbers.
            staging.remove(self.site.node.image.host)
        return self.site.roll(command, faults, reports=False)

    def clean(self, command):
        """Returns the steps of a roll without a fault, and the phase in which each began."""
        phases = []
        steps = (
            self.roll(command, dict.fromkeys(range(100), lambda: phases.append(self.site.record.get("phase", "done")))).completes().steps
        )
        return steps, phases

    def assert_original(self):
        self.site.assert_runs(ORIGINAL)
        assert self.site.node.files() == self.files
        self.assert_in_service()

    def assert_in_service(self):
        assert (self.site.is_cordoned, self.site.record.get("phase", "done"), self.site.lock_holder) == (False, "done", None)

    def roll_back(self, faults=None):
        if faults:
            broken = self.roll("rollback", faults)
            assert broken.is_killed or broken.ended_in
            assert self.site.is_cordoned or broken.ended_in != "kept"
        self.roll("rollback").completes()
        self.assert_original()
        return broken if faults else None


@pytest.fixture
def sweep(site):
    return Sweep(site)


@pytest.mark.short
def test_a_failure_at_each_step_of_a_migration_leaves_the_node_in_the_state_of_its_phase(site, sweep, chosen, case):
    site.add_workload()
    steps, phases = sweep.clean("migrate")
    sweep.roll_back()
    for name, (number, step) in chosen({f"failure at {number} {step}": (number, step) for number, step in points(steps)}):
        # A node that has passed every check is not undone.
        state = "kept" if phases[number : number + 2] == ["verify", "settle"] else FORWARDS[phases[number]]
        with case(name):
            failed = sweep.roll("migrate", {number: RefitError("a simulated failure")})
            assert (failed.state.failure.step, failed.state.failure.cause.split(".")[0]) == (step, "a simulated failure")
            assert (failed.ended_in, site.is_cordoned) == (state, state == "kept")
            if state in ("untouched", "restored"):
                sweep.assert_original()
                assert not site.node.image.read().facts["journal"]["origins"]
            else:
                sweep.roll_back()


@pytest.mark.parametrize("half", [0, 1])
def test_a_migration_that_is_killed_at_each_step_is_resumed_and_so_is_its_rollback(site, sweep, chosen, case, half):
    """Each migrated node then serves for one fault in a rollback, and in the end has its original bytes."""
    forwards, phases = sweep.clean("migrate")
    backwards, back_phases = sweep.clean("rollback")
    faults = [(*point, kind) for point in points(backwards) for kind in (Killed, RefitError)]
    pairs = list(itertools.zip_longest(points(forwards), faults))[half::2]
    cases = {
        f"kill at {kill[1] if kill else 'no step'}, then {fault[2].__name__} at {fault[0]} {fault[1]}": (kill, fault)
        for kill, fault in pairs
    }
    for name, (kill, (back_number, _back_step, kind)) in chosen(cases):
        with case(name):
            boots = site.node.running["boots"]
            site.add_workload()
            if kill:
                assert sweep.roll("migrate", {kill[0]: Killed()}).is_killed and site.lock_holder
            phase = site.record["phase"]
            assert site.is_cordoned is (phase in ("drain", "apply", "verify"))
            resumed = sweep.roll("migrate").completes()
            if phase != "done":
                owed = list(dict.fromkeys(forwards[phases.index(phase) :]))
                assert set(owed) - set(resumed.steps) <= DONE_BY_THE_KILLED_RUN & set(forwards[: kill[0] + 1])
                taken = iter(resumed.steps)
                assert all(step in taken for step in owed if step in resumed.steps), "the steps keep their order"
            site.assert_runs(MIGRATED)
            sweep.assert_in_service()
            assert "hierarchy=0" not in site.node.image.host.text("/boot/grub/grub.cfg")

            site.add_workload()
            broken = sweep.roll_back({back_number: kind("a simulated failure")})
            if kind is RefitError:
                assert broken.ended_in == BACKWARDS[back_phases[back_number]]
            assert site.node.running["boots"] == boots + 2, "each direction has one reboot"


def test_a_restore_that_fails_or_is_killed_at_each_step_leaves_a_node_that_goes_back_or_on(site, sweep, chosen, case):
    def restoring(faults):
        return sweep.roll("migrate", {LAST_CHECK: RefitError("the first failure"), **faults})

    steps = restoring({}).steps
    # Without the API a restore goes on, so its first step cannot fail.
    faults = zip(points(steps, steps.index("Wait for the node")), itertools.cycle([RefitError, Killed, Killed, RefitError]))
    cases = {
        f"restore with {kind.__name__} at {number} {step}": (index, number, step, kind)
        for index, ((number, step), kind) in enumerate(faults)
    }
    for name, (index, number, step, kind) in chosen(cases):
        with case(name):
            broken = restoring({number: kind("the second failure")})
            assert site.is_cordoned
            if kind is RefitError:
                assert (broken.ended_in, broken.state.failure.restore_step) == ("restore_failed", step)
            if index % 2:
                sweep.roll("migrate").completes()
                site.assert_runs(MIGRATED)
            sweep.roll_back()
