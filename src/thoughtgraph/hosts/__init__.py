"""The programs that run agents, one module each: their hooks, settings, tools and history.

The hook imports these modules on every tool call, so they use only the standard library, and
do no work when they are imported.
"""
