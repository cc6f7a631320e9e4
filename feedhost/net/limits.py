"""Every limit on fetching."""

DEADLINE = 60  # seconds for a fetch, redirects included and waiting for a turn not
MAX_BODY = 32 * 1024 * 1024  # bytes, both as sent and decoded
BODY_IN_MEMORY = 256 * 1024  # bytes; a larger body is kept in a temporary file
PIECE = 64 * 1024  # bytes of a body that are read or unpacked in one step
MAX_HEAD = 256 * 1024  # bytes of status line and headers
MAX_REDIRECTS = 10
MAX_COMPRESSED_PARTS = 1000  # gzip members or zstd frames
MAX_IDLE = 64  # kept-alive connections, over all hosts
IDLE_SECONDS = 15
NEXT_ADDRESS_AFTER = 4  # seconds of silence before a name's next address is tried
MAX_ADDRESSES = 6
MAX_LOOKUPS = 512  # at once; more than there are fetches in flight, so none waits for another
MAX_NAMES = 512  # remembered lookups
NAME_SECONDS = 60
MAX_GEMINI_LINE = 1024  # bytes, by the protocol
