"""Loads bibliographic records into a search engine and mirrors their terms on disk.

It has no Python API of its own: ``expander index`` and ``expander mirror`` are its surface.
"""

__all__: list[str] = []
