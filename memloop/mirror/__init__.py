"""The cache of the files in SQLite. No SQL on it stands anywhere else."""
