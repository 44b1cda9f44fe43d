"""The MCP server and its tools. Only `server`, for HTTP, imports the slow-loading SDK."""
