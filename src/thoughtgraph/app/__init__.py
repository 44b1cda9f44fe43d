"""Wiring: opens the services, and does the jobs that need several of them."""
