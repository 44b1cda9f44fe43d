"""The vault: an agent's knowledge as Markdown files, with evidence and history."""
