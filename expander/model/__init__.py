"""What was learned, as plain data, and its versions on disk."""
