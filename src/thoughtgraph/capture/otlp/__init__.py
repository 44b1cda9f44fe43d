"""Records tool calls and retrievals from OpenTelemetry spans."""
