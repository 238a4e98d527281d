"""The ways in which GitHub says no."""

from typing import TypeVar

T = TypeVar("T")

BODY_LIMIT = 65_536


class Refusal(Exception):
    """REST answers with `status`; GraphQL reports an error of type `kind`."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.message = message

    @property
    def kind(self) -> str:
        return {403: "FORBIDDEN", 404: "NOT_FOUND"}.get(self.status, "UNPROCESSABLE")


class PagingError(Refusal):
    """A GraphQL connection was asked for too much, or without bounds."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(422, message)
        self._kind = kind

    @property
    def kind(self) -> str:
        return self._kind


def found(value: T | None, message: str = "Not Found") -> T:
    if value is None:
        raise Refusal(404, message)
    return value


def check_length(name: str, text: str | None, limit: int = BODY_LIMIT) -> None:
    if text is not None and len(text) > limit:
        raise Refusal(422, f"{name} is too long (maximum is {limit} characters)")
