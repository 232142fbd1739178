"""The gateway: boards on one side, MQTT on the other."""
