"""View objects as lines of styled text, for both the command line and the terminal UI."""
