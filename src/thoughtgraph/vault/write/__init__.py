"""The operations that change a vault's records."""
