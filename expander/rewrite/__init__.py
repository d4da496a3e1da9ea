"""Pure functions from query DSL and a model to query DSL and an explanation."""
