"""Makes `matrix://` a chat network."""

from feedhost.sdk import Chat, Plugin

from .connection import Connection

plugin = Plugin()


@plugin.network(
    "matrix",
    keys=("password", "server", "token"),
    rooms=(r"#[^\s:]+:\S+|![^\s:]+(:\S+)?", "#news:example.org"),
    owners=(r"@[^\s:]+:\S+", "@alice:example.org"),
    notices=True,
)
class Matrix(Connection):
    def __init__(self, chat: Chat) -> None:
        super().__init__(chat, plugin)
