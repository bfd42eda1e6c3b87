"""What a row of the table is made of."""

from typing import Callable, Dict, Iterable, NamedTuple, Optional

from ..host import Host
from ..probes.next_boot import NextBoot

# By subject, such as a mount point or a sysctl's name.
Values = Dict[str, str]


class Difference(NamedTuple):
    """Something that the next boot would not give back."""

    evidence: str
    # The file and the line with which refit keeps it. Without them, it blocks.
    file: Optional[str] = None
    line: Optional[str] = None
    # It is no difference on the Node of this name.
    unless_node: Optional[str] = None
    # Whether it only says what could not be read.
    is_unknown: bool = False


class Row(NamedTuple):
    # The blocker for a difference, before the reboot and after it. None where the row is only compared.
    finding: Optional[str]
    # How a message names one subject.
    noun: str
    # All running values. None where they cannot be read.
    running: Callable[[Host], Optional[Values]]
    # The subjects among those that the node cannot do without.
    needed: Callable[[Host, Values], Iterable[str]] = lambda host, values: values
    at_boot: Callable[[NextBoot], Iterable[Difference]] = lambda boot: []
    # Whether a needed subject's value after the reboot, which is None if it is gone, is as good as the one before.
    holds: Callable[[str, Optional[str]], bool] = lambda before, after: before == after
    # Whether another value is worth telling.
    is_news: Callable[[str, Optional[str]], bool] = lambda before, after: before != after
