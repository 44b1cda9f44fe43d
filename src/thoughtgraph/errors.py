"""The errors that a user can act on. Each surface turns them into its own kind of reply."""


class ThoughtgraphError(Exception):
    """Says where and what in `message`, and what to do in `remedy`. `code` is stable."""

    def __init__(self, code: str, message: str, remedy: str = "") -> None:
        super().__init__(code, message, remedy)
        self.code = code
        self.message = message
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.message}\n  {self.remedy}" if self.remedy else self.message

    def report(self) -> str:
        return f"error[{self.code}]: {self}"


class InputError(ThoughtgraphError, ValueError):
    """What was sent or named cannot be used, and nothing was changed."""


class TooLargeError(InputError):
    """The input is past a stated limit."""


class NotFoundError(InputError):
    """Nothing has that id."""


class UnauthenticatedError(ThoughtgraphError):
    """No token was shown, or not one that we know."""


class ForbiddenError(ThoughtgraphError):
    """The caller is known, and may not do this."""


class StorageError(ThoughtgraphError):
    """The ledger cannot be read or written just now. The same input may succeed later."""
