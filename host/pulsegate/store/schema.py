"""The database's tables. A change here needs a migration."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
)

REVISION = "2"  # the newest in migrations/versions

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
    Column("id", String, primary_key=True),  # random; names the device's key
    Column("test", Boolean, nullable=False),
    Column("label", String, nullable=False),
    Column("policy", String),  # null for the gateway's
)

assignments = Table(
    "assignments",
    metadata,
    Column("device_id", String, primary_key=True),
    Column("person_id", String, primary_key=True, index=True),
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
    Column("expires_at", BigInteger, nullable=False, index=True),
    Column("response", Text, nullable=False),
)

accounts = Table(
    "accounts",
    metadata,
    Column("name", String, primary_key=True),
    Column("role", String, nullable=False),
    Column("password", LargeBinary, nullable=False),  # sealed: a salt and a scrypt hash
)

fitted_models = Table(
    "fitted_models",
    metadata,
    Column("name", String, primary_key=True),
    Column("recipe", String, nullable=False),
    Column("subjects", Text, nullable=False),  # their ids, with spaces between
    Column("content", LargeBinary),  # sealed; null once one of them is erased
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", String, primary_key=True),
    Column("at_ms", BigInteger, nullable=False),
    Column("action", String, nullable=False),
    Column("model", String, nullable=False),
    Column("state", String, nullable=False),
    Column("request", LargeBinary, nullable=False),  # sealed
    Column("outcome", LargeBinary),  # sealed; null until it has finished
)

audit = Table(
    "audit",
    metadata,
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("at_ms", BigInteger, nullable=False),
    Column("actor", String, nullable=False),
    Column("action", String, nullable=False),
    Column("person_id", String, nullable=False),
    Column("device_id", String, nullable=False),
    Column("detail", String, nullable=False),
    Column("link", LargeBinary, nullable=False),  # an HMAC of this entry and the last link
)
