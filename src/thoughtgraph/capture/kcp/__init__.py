"""Records what the tools of KCP (Knowledge Context Protocol) send or have stored."""
