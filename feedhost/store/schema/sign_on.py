"""Whom an account is known as elsewhere."""
