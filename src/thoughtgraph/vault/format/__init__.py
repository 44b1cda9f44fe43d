"""The format of a record: frontmatter, links, evidence and vocabulary."""
