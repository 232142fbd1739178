"""MicroPython's `cryptolib`, as far as the firmware uses it."""

_MODE_CBC = 2


class aes:  # noqa: N801
    """AES encryption in ECB (1) or CBC (2) mode."""

    def __init__(self, key: bytes, mode: int, iv: bytes = b"") -> None:
        from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

        chaining = modes.CBC(iv) if mode == _MODE_CBC else modes.ECB()
        self.encrypt = Cipher(algorithms.AES(key), chaining).encryptor().update
