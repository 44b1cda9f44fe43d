"""Adds thoughtgraph's hooks and MCP server to a host's settings files, and takes them out."""
