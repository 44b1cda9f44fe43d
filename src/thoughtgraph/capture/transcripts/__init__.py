"""Reads the transcripts that Claude Code and Codex keep on disk."""

from thoughtgraph.capture.transcripts.discovery import history_folders, transcripts_in
from thoughtgraph.capture.transcripts.importer import Importer, ImportReport

__all__ = ["ImportReport", "Importer", "history_folders", "transcripts_in"]
