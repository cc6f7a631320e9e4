"""How often the garbage collector runs, in objects made between two passes."""

import atexit
import gc

WHILE_IMPORTING = 200_000  # imports make fewer, and no garbage
IN_A_COMMAND = 20_000
IN_THE_DAEMON = 5_000  # a pass holds up every thread, for about a microsecond an object


def begin_imports() -> None:
    gc.set_threshold(WHILE_IMPORTING)
    atexit.register(gc.freeze)  # nothing needs collecting then


def end_imports(threshold: int) -> None:
    """Before the reactor runs. No pass looks at what has been made so far."""
    gc.freeze()
    gc.set_threshold(threshold)
