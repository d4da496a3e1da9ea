"""The part of the Elasticsearch API that a search page needs, over the embedded index."""
