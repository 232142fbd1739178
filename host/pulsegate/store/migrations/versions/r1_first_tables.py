"""The first tables."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, LargeBinary, String, Text

revision = "1"
down_revision = None


def upgrade() -> None:
    def key(name: str) -> Column[str]:
        return Column(name, String, primary_key=True)

    def text(name: str) -> Column[str]:
        return Column(name, String, nullable=False)

    def blob(name: str) -> Column[bytes]:
        return Column(name, LargeBinary, nullable=False)

    settings = op.create_table("settings", key("name"), text("value"))
    op.bulk_insert(settings, [{"name": "policy", "value": "standard"}])
    name = Column("name", String, nullable=False, unique=True)
    op.create_table("people", key("id"), name, blob("enrollment"))
    test = Column("test", Boolean, nullable=False)
    op.create_table("devices", key("id"), test, text("label"), Column("policy", String))
    op.create_table("assignments", key("device_id"), key("person_id"))
    op.create_index("ix_assignments_person_id", "assignments", ["person_id"])
    op.create_table("confirmations", key("device_id"), text("person_id"), text("wearing"))
    op.create_table(
        "responses",
        key("transaction"),
        Column("expires_at", BigInteger, nullable=False),
        Column("response", Text, nullable=False),
    )
    op.create_index("ix_responses_expires_at", "responses", ["expires_at"])
    op.create_table("accounts", key("name"), text("role"), blob("password"))
    op.create_table(
        "audit",
        Column("number", BigInteger, primary_key=True, autoincrement=False),
        Column("at_ms", BigInteger, nullable=False),
        *map(text, ("actor", "action", "person_id", "device_id", "detail")),
        blob("link"),
    )
