"""The inspector. Each view returns data, which is served both as a page and as JSON."""
