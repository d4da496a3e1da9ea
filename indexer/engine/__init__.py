"""Elasticsearch and OpenSearch, through the official client."""
