"""Downloads a data set from PhysioNet, checked against the publisher's digests."""

import hashlib
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path, PurePosixPath

import requests
from tqdm import tqdm

from pulsegate_models.datasets.catalog import DataSet
from pulsegate_models.errors import BadInput

PHYSIONET = "https://physionet.org/files"
_CONNECTIONS = 4
_TIMEOUT_S = 60


def download(data_set: DataSet, root: Path, server: str = PHYSIONET) -> Path:
    """The set's folder appears only once it is whole. An interrupted download resumes."""
    target = root / data_set.name
    if target.is_dir():
        return target
    if not data_set.physionet:
        raise BadInput(
            f"PhysioNet does not host {data_set.name}. For {target}: {data_set.elsewhere}"
        )

    base = f"{server.rstrip('/')}/{data_set.physionet}"
    staging = root / f".{data_set.name}.partial"
    with requests.Session() as session:
        digests = _wanted_digests(_get(session, f"{base}/SHA256SUMS.txt"), data_set)
        pool = ThreadPoolExecutor(_CONNECTIONS)
        try:
            done = pool.map(partial(_fetch, session, base, staging), digests, digests.values())
            list(tqdm(done, data_set.name, total=len(digests), unit=" files", disable=None))
        finally:
            pool.shutdown(cancel_futures=True)
    for archive in staging.glob("*.zip"):
        shutil.unpack_archive(archive, staging)
        archive.unlink()
    return staging.rename(target)


def _wanted_digests(listing: bytes, data_set: DataSet) -> dict[str, str]:
    entries = re.findall(r"^([0-9a-f]{64}) +(\S+)", listing.decode(errors="replace"), re.MULTILINE)
    digests = {name: digest for digest, name in entries if re.fullmatch(data_set.wanted, name)}
    if not digests:
        raise BadInput(f"the server lists none of the files of {data_set.name}")
    for name in digests:
        if ".." in PurePosixPath(name.replace("\\", "/")).parts:
            raise BadInput(f"the server lists a file outside the data set: {name}")
    return digests


def _fetch(session: requests.Session, base: str, staging: Path, name: str, digest: str) -> None:
    path = staging / name
    if path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == digest:
        return
    content = _get(session, f"{base}/{name}")
    if hashlib.sha256(content).hexdigest() != digest:
        raise BadInput(f"{name} arrived damaged; run the command again to resume")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def _get(session: requests.Session, url: str) -> bytes:
    try:
        response = session.get(url, timeout=_TIMEOUT_S)
        response.raise_for_status()
    except requests.RequestException as error:
        raise BadInput(f"could not download {url}: {error}") from error
    return response.content
