"""The gateway's MQTT topics. They hold ids only, never a person's name."""

from dataclasses import dataclass

from pulsegate.lease import key_purpose


@dataclass(frozen=True)
class Topics:
    gateway_id: str

    def _under(self, *levels: str) -> str:
        return "/".join(("pulsegate", self.gateway_id, *levels))

    @property
    def everything(self) -> str:
        return self._under("#")

    @property
    def status(self) -> str:
        return self._under("status")

    @property
    def request(self) -> str:
        return self._under("request")

    @property
    def response(self) -> str:
        return self._under("response")

    def event(self, device_id: str) -> str:
        return self._under("event", device_id)

    def uplink(self, device_id: str) -> str:
        """Frames from a board on Wi-Fi."""
        return self._under("link", device_id, "up")

    def downlink(self, device_id: str) -> str:
        return self._under("link", device_id, "down")

    def lease(self, device_id: str, test: bool) -> str:
        return self._under(key_purpose(test), device_id)
