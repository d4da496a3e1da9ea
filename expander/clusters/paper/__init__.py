"""The preset ``paper``: keyword clusters after Dorfer, Winkler, Kern, Petz and Faschang (2010)."""
