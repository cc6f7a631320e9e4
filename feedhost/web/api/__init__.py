"""The APIs that feed apps speak. Each is imported when it is first called."""
