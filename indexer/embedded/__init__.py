"""The embedded index: a tantivy folder that holds the same documents as the engine would."""
