"""Accounts that are being copied from another reader."""
