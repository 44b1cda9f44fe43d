"""`connect` and `disconnect`: our entries in an agent's own settings files."""
