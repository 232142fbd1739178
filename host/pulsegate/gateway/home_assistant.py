"""Each person as a presence sensor in Home Assistant. It is not signed, so it is not for locks."""

import json

from pulsegate.gateway.mqtt import Connection
from pulsegate.gateway.topics import Topics
from pulsegate.lease import LEASE_SECONDS


class HomeAssistant:
    def __init__(self, prefix: str, topics: Topics, mqtt: Connection) -> None:
        self.birth_topic = f"{prefix}/status"
        self._prefix = prefix
        self._topics = topics
        self._mqtt = mqtt
        self._described: set[str] = set()

    def present(self, person_id: str, name: str, test: bool) -> None:
        entity = _entity(person_id, test)
        if entity not in self._described:
            self._described.add(entity)
            self._describe(entity, f"{name} (test board)" if test else name)
        self._mqtt.publish(self._topics.presence(entity), "ON", perishable=True)

    def absent(self, person_id: str, test: bool) -> None:
        self._mqtt.publish(self._topics.presence(_entity(person_id, test)), "OFF", perishable=True)

    def forget(self, person_id: str) -> None:
        for test in (False, True):
            self._mqtt.publish(self._config_topic(_entity(person_id, test)), "", retain=True)

    def describe_again(self) -> None:
        """After Home Assistant or the broker has restarted."""
        self._described.clear()

    def _describe(self, entity: str, name: str) -> None:
        gateway = f"pulsegate_{self._topics.gateway_id}"
        config = {
            "name": name,
            "unique_id": f"{gateway}_{entity}",
            "device_class": "presence",
            "state_topic": self._topics.presence(entity),
            "off_delay": LEASE_SECONDS,  # so that it lapses even if the gateway dies
            "device": {"identifiers": [gateway], "name": "Pulsegate"},
            "origin": {"name": "Pulsegate"},
        }
        self._mqtt.publish(self._config_topic(entity), json.dumps(config), retain=True)

    def _config_topic(self, entity: str) -> str:
        return f"{self._prefix}/binary_sensor/pulsegate_{self._topics.gateway_id}/{entity}/config"


def _entity(person_id: str, test: bool) -> str:
    return f"test_{person_id}" if test else person_id
