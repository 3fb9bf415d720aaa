"""Users' files: reading tables, and writing results."""
