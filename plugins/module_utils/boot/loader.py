"""What a bootloader's back end has to say."""

from typing import Dict, List, Sequence

from ..host import Host

GRUB_DEFAULTS = "/etc/default/grub"


class Loader:
    NAME = ""
    # Makes the boot entries from the edited files, where they are generated.
    COMMAND: Sequence[str] = ()

    def sources(self, host: Host) -> List[str]:
        """The files that `edit` needs. They need not exist."""
        raise NotImplementedError

    def edit(self, texts: Dict[str, str]) -> Dict[str, str]:
        """The texts that boot cgroup v2, now and after a kernel update. Pure. A missing file is empty."""
        raise NotImplementedError

    def entries(self, host: Host) -> List[List[str]]:
        """For each boot entry, the arguments that choose the hierarchy."""
        raise NotImplementedError

    def entry_files(self, host: Host) -> List[str]:
        """Files that come and go with a kernel."""
        return []

    def command(self, words: List[str]) -> List[str]:
        """`words` are the arguments that the entries are to have."""
        return list(self.COMMAND)
