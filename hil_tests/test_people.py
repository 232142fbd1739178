"""From the sensor to MQTT, for each kind of sensor and for real people."""

import pytest

import pulsegate
from pulsegate.gateway import api
from pulsegate_models.synthetic import synthetic_wearer


@pytest.mark.parametrize(
    "_",
    [
        pytest.param(None, id="+".join(sensors), marks=pytest.mark.rig(*sensors, gateway=True))
        for sensors in (["ad8232"], ["max30102"], ["pulse"], ["ad8232", "max30102"])
    ],
)
def test_the_owner_gets_a_lease_and_a_stranger_none(board, _):
    board.enroll("ann", synthetic_wearer(1, 22))
    board.wear(synthetic_wearer(2, 31))
    board.site.expect("no_match")
    board.take_off()
    board.wear(synthetic_wearer(1, 16, take=1))
    lease = board.site.expect("lease")
    assert (lease["person"], lease["method"]) == ("ann", "heartbeat")


@pytest.mark.rig(gateway=True)
def test_an_operator_confirms_a_refused_owner_and_then_erases_them(board):
    board.enroll("ann", synthetic_wearer(1, 22))
    board.ask("confirm", "ann")
    board.wear(synthetic_wearer(2, 12))
    assert board.site.expect("lease")["method"] == "operator"
    board.site.operator.call(api.Erase(person="ann"))
    assert board.site.expect("ended")["reason"] == "enrollment_changed"


def test_real_people(board, data):
    def record(person, number):
        return pulsegate.read(data("ecg-id") / f"ecg-id/Person_0{person}/rec_{number}", column=0)

    board.wear(record(1, 1))
    board.wear(record(1, 3).between(0, 10))
    board.take_off()
    board.expect("enrolled")
    for stranger in (2, 3, 4):
        board.wear(record(stranger, 1))
        board.take_off()
    board.expect_no("opened")
    board.wear(record(1, 2))
    assert board.wearer == "owner"
