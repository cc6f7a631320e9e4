"""What the daemon tells systemd: that it is ready, alive, reloading or stopping."""

from feedhost.actions.core import Core


class Supervision:
    def __init__(self, core: Core) -> None: ...

    def ready(self) -> None:
        """After the start, and after each reload."""

    def reloading(self) -> None: ...

    def stopping(self) -> None: ...
