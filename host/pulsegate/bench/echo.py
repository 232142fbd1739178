"""The least that a gateway on paho could do: send each board's frame straight back."""

import sys

from paho.mqtt.client import Client, MQTTMessage

from pulsegate.gateway.mqtt import BrokerAddress


def _echo(client: Client, _: object, frame: MQTTMessage) -> None:
    client.publish(frame.topic[:-2] + "down", frame.payload)


if __name__ == "__main__":
    broker, uplinks = BrokerAddress.of(sys.argv[1]), sys.argv[2]
    client = broker.client()
    client.on_message = _echo
    client.on_subscribe = lambda *_: print("Serving", flush=True)
    client.connect(broker.host, broker.port)
    client.subscribe(uplinks)
    client.loop_forever()
