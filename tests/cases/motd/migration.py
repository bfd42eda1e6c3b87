"""A toy migration, which tests/integration/test_fifth_migration.py adds to a copy of the collection."""

from ...model.edits import text_edit
from ...model.work import Disruption
from ..parts import Parts
from ..protocol import Migration, Remedy, ReportPart

PATH, TEXT = "/etc/motd", "Migrated.\n"


class Motd(Migration, ReportPart):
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

    def parts(self, job, reading):
        return Parts(edits=[] if job.is_undo else job.writing("Write the message", text_edit(PATH, reading.files[PATH], TEXT)))

    def remedy(self, wanted, hosts, settings):
        return Remedy(image=[f"motd: {TEXT.strip()}"])
