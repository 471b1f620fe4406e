"""One function for each table in the docs. They read what `benchmarks.store` keeps, and nothing else."""
