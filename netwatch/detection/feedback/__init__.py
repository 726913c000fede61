"""What an operator has said of incidents, and what follows from it for others."""
