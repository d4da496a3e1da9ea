"""The mirror: the records of the index, and their terms as memory-mapped sparse matrices."""
