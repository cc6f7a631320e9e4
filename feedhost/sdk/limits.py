"""The limits on a plugin. Times are in seconds."""

MEMORY = 512 * 2**20  # bytes of heap and stacks in one process
THREAD_STACK = 4 * 2**20
MESSAGE = 64 * 2**20  # bytes in one result, as JSON
STATE_KEY = 500  # characters
STATE_VALUE = 2**20  # characters of JSON under one key
COMMAND_NAME = 40  # characters
VIEW_LABEL = 40  # characters
VIEW = 2 * 2**20  # characters of HTML
REPLY_LINES = 50
SEARCH_RESULTS = 200
CONCURRENT_CALLS = 24
LOG_LINES_A_MINUTE = 200
LOG_LINE = 1000  # bytes
BATCH = 100  # items in one call
AFTER_STORE_AT_ONCE = 4  # items in after_store calls
WEB_BODY = 2**20  # bytes in a request, unless the route says otherwise
LARGEST_WEB_BODY = 25 * 2**20
EMITTED = 1000  # items in one `emit`
BACKLOG = 5000  # messages that wait for one plugin, or its lines that wait for one room

DEADLINES = {
    "load": 10.0,
    "check": 10.0,
    "declare": 10.0,
    "command": 30.0,
    "listener": 30.0,
    "before_store": 15.0,
    "after_store": 120.0,
    "source": 120.0,
    "claim": 120.0,
    "destination": 60.0,
    "widget": 15.0,
    "view": 60.0,
    "timer": 300.0,
    "web": 30.0,
    "say": 60.0,
    "join": 120.0,
    "part": 60.0,
    "check_voice": 30.0,
    "stop": 5.0,  # a service or a network, which themselves have no deadline
}
FETCH = 20.0
FETCH_MARGIN = 2.0  # a fetch gives up this long before its call's deadline
WIDGET_TIMEOUT = 1.0  # how long a page waits
SHORTEST_TIMER = 0.1
IDLE = 120.0
DRAIN = max(DEADLINES.values())
STOP = 2.0
AFTER_STORE_RETRIES = (60.0, 300.0, 1800.0, 7200.0, 21600.0, 86400.0)  # the wait after each failure
LONGEST_RETRY_AFTER = 86400.0
LINE_TIMEOUT = 900.0  # how long a line waits for a room that is out of reach
LINE_RETRY = 1.0
STORE_RETRY = 5.0  # the `retry_after` of a request that failed on the database

CRASHES = 3  # in a row, before a version counts as one that keeps crashing
HEALTHY_AFTER = 600.0  # without a crash, which ends the row
LONGEST_BACK_OFF = 300.0
TELL_AGAIN_AFTER = 86400.0
CHOICES_FRESH = 30.0  # another machine may have changed the state that `chosen` reads
