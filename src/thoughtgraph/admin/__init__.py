"""Jobs on a whole data folder: import, export, backup, erasure, connecting a host, and doctor."""
