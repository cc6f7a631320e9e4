"""Each use case once, for the command line, chat and the web.

An action that needs only the database is a plain function of a connection, so that a command
can run it without a reactor. One that needs the network is a coroutine that takes the `Core`.
"""
