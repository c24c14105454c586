"""A run's typed record and data, its corrections, and its files."""
