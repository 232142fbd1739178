"""Runs one job in a process of its own, and prints its progress as lines of JSON.

The gateway writes one line to its input, and then holds that open. When it closes, the gateway is
gone, and the job is left for the next one.
"""

import json
import logging
import os
import sys
import threading
from contextlib import closing
from pathlib import Path

from pulsegate.batch import Batch, Result
from pulsegate.config import StoreSettings
from pulsegate.errors import Refused
from pulsegate.store import Store
from pulsegate_models.errors import BadInput
from pulsegate_models.progress import listener


class _JobBatch(Batch):
    def __init__(self, store: Store, job_id: str) -> None:
        super().__init__(store, within=Path.cwd())
        self._job_id = job_id

    def settle(self, result: Result) -> Result:
        if not self._store.jobs.move(self._job_id, "done", result):
            raise BadInput("the job was cancelled")  # which takes back its model
        return result


def main() -> None:
    orders = json.loads(sys.stdin.readline())
    threading.Thread(target=_leave_with_the_gateway, daemon=True).start()
    logging.disable(logging.WARNING)  # a file's path holds a name, which no log may
    listener.set(lambda *progress: print(json.dumps(progress), flush=True))
    settings = StoreSettings.model_validate(orders["store"])
    for name, path in vars(settings).items():
        setattr(settings, name, path.resolve() if isinstance(path, Path) else path)
    with closing(Store(Path(orders["home"]).resolve(), settings)) as store:
        job = store.jobs.get(orders["job"])
        try:
            os.chdir(orders["data"])  # so that no result shows where that is
            perform = getattr(_JobBatch(store, job.id), job.action.removeprefix("batch_"))
            perform(**store.jobs.arguments(job.id))
        except (BadInput, OSError) as error:
            code = error.code if isinstance(error, Refused) else "job_failed"
            store.jobs.move(job.id, "failed", {"error": str(error), "code": code})


def _leave_with_the_gateway() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    main()
