"""Learns clusters of words that go together, whose members can expand one another."""
