"""The GraphQL API.

Every file in `schema/` is part of the schema, and every module here is imported and adds its
resolvers with `@resolves`.
"""
