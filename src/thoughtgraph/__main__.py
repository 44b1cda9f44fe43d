"""Runs the command line as `python -m thoughtgraph`."""

from thoughtgraph.cli.main import main

main()
