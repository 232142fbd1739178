"""The gateway's MQTT topics. They hold ids only, never a person's name."""

from pulsegate.lease import key_purpose


class Topics:
    def __init__(self, gateway_id: str, prefix: str = "pulsegate") -> None:
        self.gateway_id = gateway_id
        self._root = f"{prefix}/{gateway_id}"
        self.everything = f"{self._root}/#"
        self.request = f"{self._root}/request"
        self.response = f"{self._root}/response"

    def status(self, share: str = "1/1") -> str:
        return f"{self._root}/status" + ("" if share == "1/1" else f"/{share.partition('/')[0]}")

    def event(self, device_id: str) -> str:
        return f"{self._root}/event/{device_id}"

    def job(self, job_id: str) -> str:
        return f"{self._root}/job/{job_id}"

    def lease(self, device_id: str, test: bool) -> str:
        return f"{self._root}/{key_purpose(test)}/{device_id}"

    def presence(self, entity: str) -> str:
        return f"{self._root}/presence/{entity}"

    def uplink(self, device_id: str) -> str:
        """Frames from a board on Wi-Fi. The id's first digit lets gateways divide the devices."""
        return f"{self._root}/link/{device_id[0]}/{device_id}/up"

    def uplinks(self, bucket: str) -> str:
        return f"{self._root}/link/{bucket}/+/up"

    def downlink(self, device_id: str) -> str:
        return f"{self._root}/link/{device_id[0]}/{device_id}/down"
