"""The database's tables."""

from sqlalchemy import Boolean, Column, Integer, LargeBinary, MetaData, String, Table, Text

FORMAT = "1"

metadata = MetaData()

settings = Table(
    "settings",
    metadata,
    Column("name", String, primary_key=True),
    Column("value", String, nullable=False),
)

people = Table(
    "people",
    metadata,
    Column("id", String, primary_key=True),  # random; names the person's key
    Column("name", String, nullable=False, unique=True),
    Column("enrollment", LargeBinary, nullable=False),  # sealed: beats, template and model id
)

devices = Table(
    "devices",
    metadata,
    Column("id", String, primary_key=True),
    Column("test", Boolean, nullable=False),
    Column("key", LargeBinary, nullable=False),  # sealed
)

assignments = Table(
    "assignments",
    metadata,
    Column("device_id", String, primary_key=True),
    Column("person_name", String, primary_key=True),
)

confirmations = Table(
    "confirmations",  # the last wearing of each device that an operator vouched for
    metadata,
    Column("device_id", String, primary_key=True),
    Column("person_id", String, nullable=False),
    Column("wearing", String, nullable=False),
)

responses = Table(
    "responses",
    metadata,
    Column("transaction", String, primary_key=True),
    Column("expires_at", Integer, nullable=False),
    Column("response", Text, nullable=False),
)
