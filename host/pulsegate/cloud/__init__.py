"""The hospital cloud: a matcher that holds ciphertexts, and a verifier that holds the key."""

from importlib.util import find_spec

from pulsegate_models.errors import BadInput

if not (find_spec("tenseal") and find_spec("fastapi")):
    raise BadInput("the cloud needs an extra: pip install 'pulsegate[cloud]'")
