"""`connect`, `disconnect` and `doctor`."""

COMMANDS = ()
