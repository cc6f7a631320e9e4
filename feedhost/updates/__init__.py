"""Signed plugin updates: the manifest, trust, the installer and the publisher."""
