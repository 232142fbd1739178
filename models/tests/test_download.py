import shutil

import pytest

from pulsegate_models.datasets.catalog import CATALOG
from pulsegate_models.datasets.download import download
from pulsegate_models.errors import BadInput

FILES = {"Person_01/rec_1.hea": b"header", "Person_01/rec_1.dat": b"samples", "index.html": b"no"}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_only_the_wanted_files_are_fetched(publisher, tmp_path):
    publisher.publish("ecg-id", FILES)
    folder = download(CATALOG["ecg-id"], tmp_path / "data", publisher.url)
    assert contents(folder) == {name: FILES[name] for name in FILES if name != "index.html"}


def test_a_damaged_download_is_not_kept_and_resumes(publisher, tmp_path):
    project = publisher.publish("ecg-id", FILES)
    (project / "Person_01/rec_1.dat").write_bytes(b"cut")
    with pytest.raises(BadInput, match=r"rec_1\.dat arrived damaged"):
        download(CATALOG["ecg-id"], tmp_path / "data", publisher.url)
    assert not (tmp_path / "data/ecg-id").exists()

    publisher.publish("ecg-id", FILES)
    publisher.served.clear()
    assert len(contents(download(CATALOG["ecg-id"], tmp_path / "data", publisher.url))) == 2
    assert publisher.served == ["SHA256SUMS.txt", "rec_1.dat"]


def test_an_archive_is_unpacked(publisher, tmp_path):
    (tmp_path / "training2017").mkdir()
    (tmp_path / "training2017/A00001.hea").write_bytes(b"header")
    shutil.make_archive(tmp_path / "archive", "zip", tmp_path, "training2017")
    publisher.publish("cinc2017", {"training2017.zip": (tmp_path / "archive.zip").read_bytes()})
    folder = download(CATALOG["cinc2017"], tmp_path / "data", publisher.url)
    assert contents(folder) == {"training2017/A00001.hea": b"header"}


def test_a_listing_cannot_reach_outside_the_folder(publisher, tmp_path):
    publisher.publish("ecg-id", {"Person_01/../../stray": b"x"})
    with pytest.raises(BadInput, match="outside the data set"):
        download(CATALOG["ecg-id"], tmp_path / "data", publisher.url)


def test_what_cannot_be_downloaded_is_explained(publisher, tmp_path):
    with pytest.raises(BadInput, match="404"):
        download(CATALOG["mitdb"], tmp_path, publisher.url)
    with pytest.raises(BadInput, match="figshare"):
        download(CATALOG["heartprint"], tmp_path, publisher.url)
