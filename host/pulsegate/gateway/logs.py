"""One line for each record: JSON, or text for a terminal. Either way, values stay values."""

import json
import logging
import sys
from datetime import UTC, datetime

from pulsegate.config import LogSettings

_USUAL_ATTRIBUTES = {*vars(logging.makeLogRecord({})), "message", "color_message"}


class Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        level, message = record.levelname.lower(), record.getMessage()
        fields = {key: value for key, value in vars(record).items() if key not in _USUAL_ATTRIBUTES}
        if record.exc_info:
            fields["traceback"] = self.formatException(record.exc_info)
        if self._as_json:
            return json.dumps(
                {"time": time, "level": level, "message": message} | fields, default=str
            )
        pairs = (f"{key}={json.dumps(value, default=str)}" for key, value in fields.items())
        return " ".join([time[11:19], level, json.dumps(message)[1:-1], *pairs])


def start_logging(settings: LogSettings) -> None:
    handler = logging.StreamHandler()
    as_json = settings.format == "json" if settings.format else not sys.stderr.isatty()
    handler.setFormatter(Formatter(as_json))
    logging.basicConfig(handlers=[handler], force=True)
    logging.getLogger("pulsegate").setLevel(settings.level.upper())
