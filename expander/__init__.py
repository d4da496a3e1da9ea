"""Query expansion for biomedical search, in front of Elasticsearch."""

__all__: list[str] = []
