"""The console: pages for admins and librarians, the same routes as JSON, and training jobs."""
