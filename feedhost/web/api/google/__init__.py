"""The Google Reader API. See docs/google-reader-api.md."""
