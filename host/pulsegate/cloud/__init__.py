"""The hospital cloud: a matcher that holds ciphertexts, and a verifier that holds the key."""

from pulsegate_models.extras import needs_extra

with needs_extra("cloud"):
    import fastapi  # noqa: F401
    import tenseal  # noqa: F401
