"""The pytest plugin: the `dut` and `board` fixtures, and scenario files and sessions as tests.

pytest loads it in every project beside which Pulsegate is installed, so it imports little up front.
"""

import re
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from pulsegate.rig.report import Report
from pulsegate_models.errors import BadInput

if TYPE_CHECKING:
    from pulsegate.rig.board import Board
    from pulsegate.rig.dut import Dut
    from pulsegate.rig.provision import Provisioner
    from pulsegate.rig.targets import Claim

_TESTED = pytest.StashKey["Board | Dut"]()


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
    if not config.pluginmanager.has_plugin("pytest_embedded"):  # whose tests need their own `dut`
        config.pluginmanager.register(_ShortName())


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
    with claim(choose_boards(option.rig_board, option.rig_bench)) as claimed:
        yield claimed, Provisioner(claimed.store.devices, option.rig_main, option.rig_firmware)


@pytest.fixture
def rig_dut(request: pytest.FixtureRequest, rig: "tuple[Claim, Provisioner]") -> Iterator["Dut"]:
    """A board for any firmware: flash it, write to it, expect its output, and give it a wearer."""
    from pulsegate.rig.dut import Dut

    claim, provisioner = rig
    with closing(Dut(claim.target, provisioner, *_seed_and_way(request))) as dut:
        dut.restore_surroundings()
        dut.plug()
        request.node.stash[_TESTED] = dut
        yield dut


class _ShortName:
    @pytest.fixture
    def dut(self, rig_dut: "Dut") -> "Dut":
        """A board for any firmware. It is `rig_dut`, by the name that pytest-embedded uses."""
        return rig_dut


@pytest.fixture
def board(request: pytest.FixtureRequest, rig: "tuple[Claim, Provisioner]") -> Iterator["Board"]:
    """A test board, freshly wiped. The test fails if it leaves the heap leaking."""
    from pulsegate.rig.board import Board

    marker = _marker(request)
    with closing(Board(*rig, *_seed_and_way(request))) as board:
        if marker.kwargs.get("start", True):
            board.start(list(marker.args or ["ad8232"]), marker.kwargs.get("gateway", False))
        request.node.stash[_TESTED] = board
        yield board


def _marker(request: pytest.FixtureRequest) -> pytest.Mark:
    from pulsegate.board.presets import SENSORS
    from pulsegate.rig.vocabulary import check_word

    marker = request.node.get_closest_marker("rig") or pytest.mark.rig().mark
    for sensor in marker.args:
        check_word(sensor, SENSORS, "sensor")
    for option in marker.kwargs:
        check_word(option, ("gateway", "seed", "by_serial", "start"), "option")
    return marker


def _seed_and_way(request: pytest.FixtureRequest) -> tuple[int, bool]:
    chosen, option = _marker(request).kwargs, request.config.option
    return chosen.get("seed", option.rig_seed), chosen.get("by_serial", option.rig_serial)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None, None, None]:
    """The user's own fixtures may drive the board too, and fail or skip as a test does."""
    if "rig" not in getattr(item, "fixturenames", ()):
        return (yield)
    with _witnessed(item), _explained(item.config):
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    if _TESTED not in item.stash:
        return (yield)
    from pulsegate.rig.board import Board

    with _witnessed(item), _explained(item.config):
        yield
        if item.config.option.rig_record:
            _keep_evidence(item)
        if isinstance(tested := item.stash[_TESTED], Board):
            tested.check_for_leaks()


@contextmanager
def _witnessed(item: pytest.Item) -> Iterator[None]:
    """Keeps the evidence of a failure. It names the board last, when most is known about it."""
    try:
        yield
    except (Exception, pytest.fail.Exception):
        if _TESTED in item.stash:
            _keep_evidence(item)
        raise
    finally:
        if tested := item.stash.get(_TESTED, None):
            _set_properties(item, board=tested.description, seed=tested.seed)


def _keep_evidence(item: pytest.Item) -> None:
    from pulsegate.rig.evidence import save_evidence

    folder = item.config.option.rig_out / re.sub(r"[^\w-]+", "_", item.nodeid)[-100:]
    save_evidence(item.stash[_TESTED], folder)
    _set_properties(item, evidence=str(folder.resolve()))


def _set_properties(item: pytest.Item, **properties: object) -> None:
    others = [one for one in item.user_properties if one[0] not in properties]
    item.user_properties[:] = [*others, *properties.items()]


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
        setup = scenario.setup
        return scenario.run, pytest.mark.rig(*setup.sensors, gateway=setup.with_gateway)


class _Test(pytest.Function):
    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
