"""From raw samples to a summary beat, in integers."""
