"""What was said and written in a session: prompts, replies and edits, and search over them."""
