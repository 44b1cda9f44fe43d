"""Finds the recorded edit that wrote each line of a file."""
