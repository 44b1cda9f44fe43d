"""OpenTelemetry spans, in the GenAI and OpenInference conventions and in Claude Code's own."""
