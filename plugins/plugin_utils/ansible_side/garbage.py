"""Keeps Python's garbage collector from costing Ansible's workers memory and time."""

import gc
import os

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def keep_pages_shared() -> None:
    """Hides from each fork's collector what the fork inherits. A full collection writes to all that it visits, which copies some 25 MB."""
    os.register_at_fork(after_in_child=gc.freeze)


def expect_the_whole_cluster() -> None:
    """Collects less often. A cluster's facts have no cycles, and visiting them again and again takes longer the more there are."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
