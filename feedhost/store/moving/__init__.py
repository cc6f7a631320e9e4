"""The rows of accounts that are copied from another reader."""
