"""A vault as an operator sees it. Only private partitions, and no look is recorded."""
