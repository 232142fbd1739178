"""A simulated board, a gateway and the cloud."""

import pytest

from pulsegate import Refused
from pulsegate.cloud.clinician import read_statistics
from pulsegate.cloud.local import local_cloud
from pulsegate.gateway import api
from pulsegate_models.synthetic import synthetic_wearer


def refusal(call, *arguments):
    with pytest.raises(Refused) as caught:
        call(*arguments)
    return caught.value.code


def test_heart_rates_and_tokens_need_consent_and_leases_need_no_cloud(site, tmp_path):
    token_for = site.operator.cloud_token
    site.enroll("ann", wearer=1)
    assert refusal(token_for, "ann", "health") == "no_cloud"
    with local_cloud(tmp_path / "cloud", site.store) as public:
        site.running.close()
        site.start_gateway(cloud=public)
        assert refusal(token_for, "ann", "health") == "not_wearing"
        site.board.wear(synthetic_wearer(1, 30, take=1))
        site.until("test-lease")
        assert refusal(token_for, "ann", "health") == "no_consent"
    site.operator.call(api.GiveConsent(person="ann", heart_rates=True))
    site.operator.call(api.Confirm(person="ann", device=site.device.id))
    site.until("confirming")  # so the board has heard of the consent too
    site.board.wear(synthetic_wearer(1, 16, take=2))
    site.board.take_off()
    site.until("ended")
    site.board.wear(synthetic_wearer(1, 22, take=3))
    site.until("test-lease")
    assert refusal(token_for, "ann", "health") == "cloud_down"

    with local_cloud(tmp_path / "cloud", site.store):
        token = token_for("ann", "health")
        assert all(token.encode() not in heard.payload for heard in site.heard)
        site.running.close()
        site.gateway.uplink.catch_up()
        found = read_statistics(public, tmp_path / "cloud/clinician.key", token, 0, 2**33)
    assert (found["verified"].count, found["unverified"].count) == (3, 2)
    assert found["verified"].mean == pytest.approx(75, abs=5)
