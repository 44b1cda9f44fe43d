"""Reads the transcripts that hosts keep on disk."""

from thoughtgraph.capture.transcripts.discovery import history_folders, own_history, transcripts_in
from thoughtgraph.capture.transcripts.importer import Importer
from thoughtgraph.capture.transcripts.report import ImportReport

__all__ = ["ImportReport", "Importer", "history_folders", "own_history", "transcripts_in"]
