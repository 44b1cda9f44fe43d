"""Which Git repository each session worked in, and read-only access to local clones."""
