"""HTML pages: each is one file, without scripts, that asks for nothing else."""
