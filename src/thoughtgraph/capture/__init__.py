"""Transcripts, hooks, telemetry and traces from outside become events, and those a timeline."""
