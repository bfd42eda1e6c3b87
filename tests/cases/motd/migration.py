"""A toy migration, which tests/integration/test_fifth_migration.py adds to a copy of the collection."""

from ...model.edits import text_edit
from ...model.work import Disruption
from ..protocol import Migration, Remedy
from ..steps import Slot

PATH, TEXT = "/etc/motd", "Migrated.\n"


class Motd(Migration):
    name = "motd"
    label = "message of the day"
    disruption = Disruption.REBOOT
    files = (PATH,)

    def describe(self, reading, facts, rehearsal, settings):
        with rehearsal.step(self.name) as edits:
            edits += text_edit(PATH, reading.files[PATH], TEXT)

    def state(self, target):
        return "pending" if target.facts["diffs"][self.name] else "done"

    def findings(self, target, is_pending):
        return [target.finding("motd.old", f"{PATH} is out of date")] if is_pending else []

    def steps(self, slot, job):
        if slot == Slot.EDIT and not job.is_undo:
            return job.writing("Write the message", text_edit(PATH, job.reading.files[PATH], TEXT))
        return []

    def remedy(self, wanted, hosts, settings):
        return Remedy(image=[f"motd: {TEXT.strip()}"])
