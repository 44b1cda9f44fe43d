"""Reads, checks and caches manifests."""

from thoughtgraph.manifest.files import ManifestFile, ManifestFiles, from_rules
from thoughtgraph.manifest.problems import ManifestError
from thoughtgraph.manifest.reader import parse_manifest

__all__ = ["ManifestError", "ManifestFile", "ManifestFiles", "from_rules", "parse_manifest"]
