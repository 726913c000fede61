"""Live capture from the network interfaces of a Linux host."""
