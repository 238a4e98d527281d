"""One JSON object a line on stderr, with secrets taken out."""

import logging
import re
import sys
from collections.abc import Iterable
from typing import Any

import structlog

_SECRET_SHAPES = (
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)",
    r"\b(?:gh[opsur]_|github_pat_)[\w.-]+",
    r"\beyJ[\w-]+\.[\w-]+\.[\w-]+",
    r"(?<=Bearer )\S+",
    r"(?<=://)[^/\s@]+(?=@)",
)
# Blanking a secret this short would mangle ordinary words, and so give it away.
_SHORTEST_SECRET = 8


class Redactor:
    def __init__(self, secrets: Iterable[str]) -> None:
        known = [re.escape(secret) for secret in secrets if len(secret) >= _SHORTEST_SECRET]
        self._pattern = re.compile("|".join([*_SECRET_SHAPES, *known]))

    def __call__(self, _logger: Any, _method: str, event: Any) -> dict[str, Any]:
        return {name: self._clean(value) for name, value in event.items()}

    def _clean(self, value: object) -> object:
        if value is None or isinstance(value, int | float):
            return value
        return self._pattern.sub("[redacted]", str(value))


def configure(level: str, secrets: Iterable[str]) -> None:
    """Send our own logs and our libraries' through the same redaction."""
    formatter = structlog.stdlib.ProcessorFormatter(
        processors=[
            structlog.stdlib.ProcessorFormatter.remove_processors_meta,
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso", utc=True),
            structlog.processors.format_exc_info,
            Redactor(secrets),
            structlog.processors.JSONRenderer(),
        ]
    )
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(formatter)
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("bot").setLevel(level.upper())
    structlog.configure(
        processors=[structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=lambda *_: logging.getLogger("bot"),
        wrapper_class=structlog.make_filtering_bound_logger(level),
        cache_logger_on_first_use=True,
    )
