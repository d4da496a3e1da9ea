"""The preset ``default``: a small cluster around each word, for cohesion against coverage."""
