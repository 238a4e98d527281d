"""Seeded, quick Hypothesis runs over text made of a grammar's own pieces."""

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from benchmarks.fuzz.seeds import PIECES, TEXTS

quick = settings(
    max_examples=100, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)


def jumbles(parser):
    piece = st.sampled_from(PIECES[parser]) | st.text(max_size=3)
    return st.lists(piece, max_size=16).map("".join)


@st.composite
def damaged(draw, parser):
    """A valid text with a stretch of it replaced."""
    text = draw(st.sampled_from(TEXTS[parser]))
    start = draw(st.integers(0, len(text)))
    return text[:start] + draw(jumbles(parser)) + text[start + draw(st.integers(0, 8)) :]


def any_text(parser):
    return jumbles(parser) | damaged(parser)
