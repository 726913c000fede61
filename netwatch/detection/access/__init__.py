"""How legitimate a request looks, from its likeness to earlier ones."""
