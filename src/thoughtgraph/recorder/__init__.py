"""The parts of the recording hook. Standard library only, so that the hook starts quickly."""
