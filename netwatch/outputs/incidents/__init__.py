"""Where the daemon's incidents go: the store, the journal, an EVE file and Alertmanager."""
