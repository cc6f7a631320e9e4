"""Fetching: addresses, trust, and the HTTP and Gemini client."""
