"""The pytest plugin: the `board` fixture, and scenario files and sessions as tests.

pytest loads it in every project beside which Pulsegate is installed, so it imports little up front.
"""

import re
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from pulsegate.rig.report import Report
from pulsegate_models.errors import BadInput

if TYPE_CHECKING:
    from pulsegate.rig.board import Board
    from pulsegate.rig.provision import Provisioner
    from pulsegate.rig.targets import Claim

_BOARD = pytest.StashKey["Board"]()


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("pulsegate", "the Pulsegate rig").addoption
    add(
        "--rig-board",
        help="simulated[:pico|pico-w|esp32], emulated[:UF2], a port, or a bench's name",
    )
    add("--rig-bench", type=Path, help="a TOML file of boards")
    add("--rig-serial", action="store_true", help="inject over serial, even on a simulated board")
    add("--rig-main", type=Path, help="your own main.py, in place of the shipped one")
    add("--rig-firmware", type=Path, help="a changed copy of the pulsegate_fw folder")
    add("--rig-seed", type=int, default=0, help="of synthetic wearers and faults")
    add("--rig-out", type=Path, default=Path("rig-results"), help="the folder for evidence")
    add("--rig-record", action="store_true", help="keep the evidence of tests that pass, too")
    add("--rig-report", type=Path, help="write an HTML report here")
    add("--require-hardware", action="store_true", help="fail what the bench cannot run")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "rig(*sensors, gateway=False): how to set the board up")
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Report(config.option.rig_report))


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> "_File | None":
    """A session is a test only when it is named, or every failure would add one."""
    is_named_session = file_path.suffix == ".session" and parent.session.isinitpath(file_path)
    if file_path.suffix == ".scenario" or is_named_session:
        return _File.from_parent(parent, path=file_path)
    return None


@pytest.fixture(scope="session")
def rig(pytestconfig: pytest.Config) -> Iterator["tuple[Claim, Provisioner]"]:
    """The board that this run has claimed."""
    from pulsegate.rig.bench_file import choose_boards
    from pulsegate.rig.provision import Provisioner
    from pulsegate.rig.targets import claim

    option = pytestconfig.option
    with ExitStack() as stack:
        with _explained(pytestconfig):
            claimed = stack.enter_context(claim(choose_boards(option.rig_board, option.rig_bench)))
            provisioner = Provisioner(claimed.store.devices, option.rig_main, option.rig_firmware)
        yield claimed, provisioner


@pytest.fixture
def board(request: pytest.FixtureRequest, rig: "tuple[Claim, Provisioner]") -> Iterator["Board"]:
    """A test board, freshly wiped. The test fails if it leaves the heap leaking."""
    from pulsegate.rig.board import Board
    from pulsegate.rig.targets import SENSOR_MODELS

    option, item = request.config.option, request.node
    marker = item.get_closest_marker("rig") or pytest.mark.rig().mark
    seed = marker.kwargs.get("seed", option.rig_seed)
    board = Board(*rig, seed, marker.kwargs.get("by_serial", option.rig_serial))
    with closing(board):
        if marker.kwargs.get("start", True):
            with _explained(request.config):
                board.start(list(marker.args or ["ad8232"]), marker.kwargs.get("gateway", False))
        item.stash[_BOARD] = board
        way = "through sensor models" if SENSOR_MODELS in board.abilities else "over serial"
        about = f"{rig[0].target.description} ({rig[1].identity}), with signal {way}"
        item.user_properties += [("board", about), ("seed", seed)]
        yield board


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    if _BOARD not in item.stash:
        return (yield)
    from pulsegate.rig.evidence import save_evidence

    board, option = item.stash[_BOARD], item.config.option
    folder = option.rig_out / re.sub(r"[^\w-]+", "_", item.nodeid)[-100:]

    def keep_evidence() -> None:
        save_evidence(board, folder)
        item.user_properties.append(("evidence", str(folder.resolve())))

    try:
        with _explained(item.config):
            yield
            if option.rig_record:
                keep_evidence()
            board.check_for_leaks()
    except (Exception, pytest.fail.Exception):
        keep_evidence()
        raise


@contextmanager
def _explained(config: pytest.Config) -> Iterator[None]:
    from pulsegate.rig.targets import Unavailable

    try:
        yield
    except Unavailable as reason:
        if config.option.require_hardware:
            raise pytest.fail.Exception(str(reason), pytrace=False) from None
        pytest.skip(str(reason))
    except BadInput as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None


class _File(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        try:
            run, marker = self._load()
        except BadInput as error:
            raise self.CollectError(str(error)) from None

        def test(board: "Board") -> None:
            try:
                run(board)
            except AssertionError as error:
                raise pytest.fail.Exception(str(error), pytrace=False) from None

        yield _Test.from_parent(self, name=self.path.stem, callobj=marker(test))

    def _load(self) -> tuple[Callable[["Board"], None], Any]:
        from pulsegate.rig.evidence import SESSION_SUFFIX, Session
        from pulsegate.rig.scenario import load_scenario
        from pulsegate.rig.targets import SENSOR_MODELS

        if self.path.suffix == SESSION_SUFFIX:
            session = Session(self.path)
            by_serial = SENSOR_MODELS not in session.abilities
            return session.replay, pytest.mark.rig(
                seed=session.seed, by_serial=by_serial, start=False
            )
        scenario = load_scenario(self.path)
        return scenario.run, pytest.mark.rig(*scenario.sensors, gateway=scenario.with_gateway)


class _Test(pytest.Function):
    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
