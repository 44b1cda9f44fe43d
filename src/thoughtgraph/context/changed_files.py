"""Names a file the way that `governs` does: relative to the root of its repository."""

import os
from collections.abc import Sequence
from pathlib import Path


def repository_path(file: str, cwd: Path, manifest_folders: Sequence[Path]) -> str:
    """The path of a file in another repository starts with `..`, which no pattern covers."""
    path = Path(os.path.realpath(cwd / file.replace("\0", "")))
    folders = [Path(os.path.realpath(each)) for each in (*manifest_folders, cwd)]
    # A session in another worktree has the same files as the manifest's, under another root.
    roots = [root for root in map(_repository_of, folders) if root and path.is_relative_to(root)]
    if roots:
        return path.relative_to(max(roots, key=lambda root: len(root.parts))).as_posix()
    # Without Git, the folder that the agent works in stands for the repository.
    root = next((each for each in reversed(folders) if path.is_relative_to(each)), None)
    return path.relative_to(root).as_posix() if root else f"../{path.name}"


def _repository_of(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if os.path.exists(each / ".git")), None)
