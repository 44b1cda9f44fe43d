"""Records what AI agents do, and explains why they did it."""
