"""Looks after a vault: import and export, members, maintenance and conflicts."""
