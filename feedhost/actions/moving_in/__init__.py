"""Copies a user's account from another reader, through the Google Reader API.

`remote` asks the other reader, `answers` reads what it says, `run` takes the steps in order, and
`feed_items` brings over one feed's marks and starred items.
"""
