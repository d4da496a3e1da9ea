"""Readers of bibliographic files, one module a format. ``files`` chooses among them."""
