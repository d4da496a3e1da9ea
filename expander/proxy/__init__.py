"""The middleware: which requests are rewritten, what happens when that fails, what is counted."""
