"""A root: one working tree in which a session worked, and the repository that it belongs to."""

from typing import Literal

import msgspec

# stated: by the user. disk: the folder was there to look at. The others are inferred from what the
# transcripts show; `folder` means that nothing joins the folder to any other.
Method = Literal[
    "stated", "disk", "remote", "worktree", "commits", "files", "lines", "branch", "path", "folder"
]  # fmt: skip
# Two copies of one template can also have these in common.
THIN = ("files", "lines", "branch", "path", "folder")


class Root(msgspec.Struct, omit_defaults=True, frozen=True):
    """Says that a session's folder is the top of a working tree of some repository."""

    IDS = ("repository", "method", "root_commit")

    # A normal path, on the machine where the session ran.
    folder: str
    # An id that all roots of the repository share.
    repository: str
    name: str
    method: Method
    remote: str | None = None
    root_commit: str | None = None
    # A working tree of the repository, on the machine that recorded this.
    clone: str | None = None
    # The branch on disk, for a live session whose host reports none.
    branch: str | None = None

    @property
    def is_settled(self) -> bool:
        """True if further evidence from transcripts should not change it."""
        return self.clone is not None or self.method == "stated"


ROOT_COLUMNS = Root.__struct_fields__
