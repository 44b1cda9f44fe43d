"""The inspector's views. Each reads its parameters, asks `explain`, and returns the result."""
