"""Foundations: the data folder, settings, time and safe file writes."""
