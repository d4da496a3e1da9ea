"""Retrieval evaluation, the papers' studies and their statistics."""
