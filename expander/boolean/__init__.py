"""Learns Boolean queries from example records."""
