"""The REST API. Every module here is imported, and adds its routes with `@route`."""
