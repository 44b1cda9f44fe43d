"""Reads, checks and caches manifests."""

from thoughtgraph.manifest.files import ManifestFile, ManifestFiles, from_rules, parse_manifest
from thoughtgraph.manifest.problems import ManifestError

__all__ = ["ManifestError", "ManifestFile", "ManifestFiles", "from_rules", "parse_manifest"]
