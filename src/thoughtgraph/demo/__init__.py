"""The demo's scenarios, its playground and its static site.

Nothing is imported here, because the browser loads this package without our dependencies.
"""
