"""The web page that a gateway serves."""
