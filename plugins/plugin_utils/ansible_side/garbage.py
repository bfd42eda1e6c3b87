"""Python's garbage collector, in the workers that hold a whole cluster."""

import gc

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def expect_the_whole_cluster() -> None:
    """Collects less often. A cluster's facts have no cycles, and visiting them again and again takes longer the more there are."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
