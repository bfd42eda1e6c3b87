"""What a bootloader's back end has to say."""

from typing import Dict, List, NamedTuple, Optional, Sequence

from ..host import Host

GRUB_DEFAULTS = "/etc/default/grub"


class Entry(NamedTuple):
    # Its kernel arguments, and the files that hold them.
    line: str
    files: List[str]
    # Whether it is written by hand or is another system's, so that the edited files do not reach it.
    is_foreign: bool = False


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
        """For each boot entry, the arguments that choose the hierarchy. The default entry is the first."""
        raise NotImplementedError

    def default(self, host: Host) -> Optional[Entry]:
        """The entry that boots if nobody chooses another. None where that cannot be told."""
        return None

    def entry_files(self, host: Host) -> List[str]:
        """Files that come and go with a kernel."""
        return []

    def command(self, words: List[str]) -> List[str]:
        """`words` are the arguments that the entries are to have."""
        return list(self.COMMAND)

    def update(self, host: Host, words: List[str]) -> None:
        """Brings a running node's entries in line with its files."""
        command = self.command(words)
        if command:
            host.run(*command)
