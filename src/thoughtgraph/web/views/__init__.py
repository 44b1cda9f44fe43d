"""Each view reads its parameters, asks `explain`, and returns what it is told."""
