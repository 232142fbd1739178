"""Fitted models, and jobs."""

from alembic import op
from sqlalchemy import BigInteger, Column, LargeBinary, String, Text

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_table(
        "fitted_models",
        Column("name", String, primary_key=True),
        Column("recipe", String, nullable=False),
        Column("subjects", Text, nullable=False),
        Column("content", LargeBinary),
    )
    op.create_table(
        "jobs",
        Column("id", String, primary_key=True),
        Column("at_ms", BigInteger, nullable=False),
        Column("action", String, nullable=False),
        Column("model", String, nullable=False),
        Column("state", String, nullable=False),
        Column("request", LargeBinary, nullable=False),
        Column("outcome", LargeBinary),
    )
