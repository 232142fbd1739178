"""Error rates on people whom the model never saw."""
