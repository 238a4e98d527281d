"""People, organizations, Apps and installations."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bot.sandbox.model.repository import Repository


@dataclass(eq=False, kw_only=True, repr=False)
class Node:
    """Anything with an id. `Hub.add` fills these in."""

    id: int = 0
    node_id: str = ""
    created_at: int = 0
    updated_at: int = 0

    @property
    def typename(self) -> str:
        """The name of its type in GraphQL."""
        return type(self).__name__

    def __repr__(self) -> str:
        return f"<{self.typename} {self.id}>"


@dataclass(eq=False, kw_only=True, repr=False)
class User(Node):
    login: str
    type: str = "User"  # or Bot, or Organization

    @property
    def typename(self) -> str:
        return self.type

    @property
    def email(self) -> str:
        return f"{self.id}+{self.login}@users.noreply.github.com"

    def __repr__(self) -> str:
        return f"<{self.type} {self.login}>"


@dataclass(eq=False, kw_only=True, repr=False)
class App(Node):
    slug: str
    name: str
    bot: User
    owner: User
    permissions: dict[str, str] = field(default_factory=dict)
    events: list[str] = field(default_factory=list)

    @property
    def client_id(self) -> str:
        return f"Iv23li{self.id:014d}"


@dataclass(eq=False, kw_only=True, repr=False)
class Installation(Node):
    account: User
    permissions: dict[str, str]
    events: list[str]
    repositories: list[Repository] = field(default_factory=list)
    suspended_at: int | None = None
