"""`netwatch run`: live inputs, periodic work and metrics around the pipeline."""
