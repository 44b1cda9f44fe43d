"""The knowledge vault: Markdown records with evidence and history. The files are the truth."""
