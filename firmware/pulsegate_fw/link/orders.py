"""The words that a host and a board share."""

# What an operator's window is for. A host's command may also be one of these.
ENROLL = "enroll"
EXTEND = "extend"
CONFIRM = "confirm"

# Commands only.
UNDO = "undo"
ERASE = "erase"
SET_PIN = "pin"
CANCEL = "cancel"
DESCRIBE = "describe"

# The state of a board's network, unless it is a complaint.
CONNECTING = "connecting"
CONNECTED = "connected"
