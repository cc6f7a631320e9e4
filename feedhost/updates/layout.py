"""Where things are on a published site. Its top is the folder of TUF's targets."""

FIRST_ROOT = "root.json"
METADATA = "metadata"
