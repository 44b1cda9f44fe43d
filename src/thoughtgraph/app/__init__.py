"""Opens the services, and does the everyday jobs that need several of them."""
