"""The gateway's counts, for Prometheus. They name no person and no device."""

from collections.abc import Iterator, Mapping

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from pulsegate.gateway.service import Gateway


class Metrics(Collector):
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)

    def text(self) -> bytes:
        with self._gateway.lock:
            return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        gateway = self._gateway
        health = gateway.health()
        for name, meaning, value in (
            ("people", "People enrolled", health.people),
            ("devices", "Devices known", health.devices),
            ("devices_online", "Devices attached to this gateway", health.online),
            ("wearers", "Devices with a live lease", health.wearers),
            ("broker_connected", "Whether the broker is in reach", gateway.mqtt.is_connected),
            ("problems", "Problems that `health` lists", len(health.problems)),
        ):
            yield GaugeMetricFamily(f"pulsegate_{name}", meaning, value)
        yield CounterMetricFamily("pulsegate_leases", "Leases signed", gateway.announcer.leases)
        yield _counter("events", "Events announced", "event", gateway.announcer.events)
        yield _counter("frames", "Frames from boards", "outcome", gateway.fleet.frames)
        yield _counter("requests", "Requests that change or fail", "outcome", gateway.desk.outcomes)


def _counter(name: str, meaning: str, label: str, counts: Mapping[str, int]) -> Metric:
    family = CounterMetricFamily(f"pulsegate_{name}", meaning, labels=[label])
    for value, count in list(counts.items()):
        family.add_metric([value], count)
    return family
