"""The rules of `audit` that need only a session's history. Each has a module of its own."""
