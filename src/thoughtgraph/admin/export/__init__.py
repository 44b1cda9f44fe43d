"""The record in forms that other programs read."""
