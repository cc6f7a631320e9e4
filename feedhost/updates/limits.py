"""Every limit on bundles and updates. Times are in seconds."""

from feedhost.config.duration import DAY

BUNDLE = 16 * 2**20  # bytes, both packed and unpacked
FILES = 2000  # in one bundle
MANIFEST = 4 * 2**20  # bytes of update-manifest.xml
DETAILS = 16 * 2**20  # bytes of update-details.json
README = 2**17  # bytes of a README that are shown
ROOT = 2**19  # bytes of root.json

WHEEL = 128 * 2**20  # bytes of one wheel
LIBRARIES = 2**30  # bytes of one plugin's wheels, unpacked
LIBRARY_FILES = 50_000  # in one plugin's wheels
SLOWEST_DOWNLOAD = 100_000  # bytes a second, which sets the deadline for a wheel
PIP_RUNS = 100  # for one plugin on one target
RESOLVER_ROUNDS = 2000
RESOLVED = DAY  # for which wheels that pip got for this machine are used again

PROBATION = DAY  # after a swap, in which a version that keeps crashing is rolled back
SECOND_LOOK = 5  # after a failed check, since a site that is being uploaded does not verify
DAEMON_SWITCH = 25  # that a command waits for the daemon to follow it
POLL = 0.02  # between looks at something that another process will change
DEV_POLL = 0.2  # between looks at the folder in `plugin dev`

FRESH_DAYS = 30  # until a site that is not refreshed expires
SIGNED_DAYS = 3650  # for what only the keys that stay offline can sign again
