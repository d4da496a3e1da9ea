"""Loads bibliographic records into a search engine and mirrors their terms on disk."""

__all__: list[str] = []
