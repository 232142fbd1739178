"""The settings in gateway.toml. Every one has a default."""

import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, ValidationInfo

from pulsegate.home import home
from pulsegate_models.datasets.catalog import data_root
from pulsegate_models.errors import BadInput

BUCKETS = "0123456789abcdef"  # a device's is the first digit of its id


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return (info.context or Path()) / path.expanduser()


def _topic_levels(prefix: str) -> str:
    if not re.fullmatch(r"[^\s+#/$\0][^\s+#/\0]*(/[^\s+#/\0]+)*", prefix):
        raise ValueError("it must be topic levels, with no wildcard, space or empty level")
    return prefix


def _share(text: str) -> str:
    parts = re.fullmatch(r"(\d+)/(\d+)", text)
    if not (parts and 1 <= int(parts[1]) <= int(parts[2]) <= len(BUCKETS)):
        raise ValueError(f'it must be like "2/3", the second of three, of at most {len(BUCKETS)}')
    return text


File = Annotated[Path, Field(strict=False), AfterValidator(_beside_the_file)]
_Prefix = Annotated[str, AfterValidator(_topic_levels)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, hide_input_in_errors=True)


_Settings = TypeVar("_Settings", bound=Table)


class BrokerSettings(Table):
    url: str | None = Field(default=None, repr=False)
    ca: File | None = None
    prefix: _Prefix = "pulsegate"


class StoreSettings(Table):
    url: str | None = Field(default=None, repr=False)
    keys: File | None = None
    secret_file: File | None = None


class WebSettings(Table):
    enabled: bool = True
    host: str = "127.0.0.1"
    port: int = Field(default=8470, ge=0, le=65535)
    certificate: File | None = None
    key: File | None = None


class HomeAssistantSettings(Table):
    enabled: bool = False
    prefix: _Prefix = "homeassistant"


class BatchSettings(Table):
    data: File | None = None

    @property
    def folder(self) -> Path:
        """The only one that jobs may read."""
        return self.data or data_root()


class LogSettings(Table):
    level: Literal["debug", "info", "warning", "error"] = "info"
    format: Literal["json", "text"] | None = None


class Config(Table):
    ports: list[str] = []
    models: list[str] = []  # besides the shipped ones
    share: Annotated[str, AfterValidator(_share)] = "1/1"
    cloud: File | None = None  # the public folder from `cloud setup`
    broker: BrokerSettings = BrokerSettings()
    store: StoreSettings = StoreSettings()
    web: WebSettings = WebSettings()
    home_assistant: HomeAssistantSettings = HomeAssistantSettings()
    batch: BatchSettings = BatchSettings()
    log: LogSettings = LogSettings()

    @property
    def buckets(self) -> str:
        """Of the devices that this gateway serves over MQTT."""
        number, count = map(int, self.share.split("/"))
        return BUCKETS[number - 1 :: count]


def config_path() -> Path:
    return Path(os.environ.get("PULSEGATE_CONFIG") or home() / "gateway.toml")


def read_toml(path: Path, schema: type[_Settings]) -> _Settings:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return schema.model_validate(table, context=path.parent)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadInput(f"{path} is not TOML in UTF-8: {error}") from None
    except ValidationError as error:
        raise BadInput(f"{path}: {describe(error)}") from None
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None


def load_config() -> Config:
    path = config_path()
    config = (
        read_toml(path, Config) if path.exists() or "PULSEGATE_CONFIG" in os.environ else Config()
    )
    config.broker.url = os.environ.get("PULSEGATE_BROKER") or config.broker.url
    config.models = [str(path.parent / Path(model).expanduser()) for model in config.models]
    return config


def describe(error: ValidationError) -> str:
    """Each fault, after the key that has it."""
    return "; ".join(
        ".".join(map(str, fault["loc"]))
        + ": "
        + ("there is no such key" if fault["type"] == "extra_forbidden" else fault["msg"])
        for fault in error.errors()
    ).replace("Value error, ", "")
