"""Names the extra that a missing library belongs to."""

from collections.abc import Iterator
from contextlib import contextmanager

from pulsegate_models.errors import BadInput


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around the imports of a part that the base install leaves out."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise BadInput(
            f"this needs {error.name}, from the extra `{extra}`; "
            f"in Pulsegate's checkout, run: pip install '.[{extra}]'"
        ) from error
