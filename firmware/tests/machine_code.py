"""Runs viper functions, as mpy-cross compiled them, on another processor under qemu-user.

They go into a Linux executable with just enough of MicroPython: a function table whose conversions
do nothing, and division by positive numbers.
"""

import struct
import subprocess

_BASE = 0x400000
_CODE = 0x100
_FROM_OBJECT, _TO_OBJECT, _CHECK_ARGUMENTS, _FLOOR_DIVIDE, _MODULO = 3, 4, 44, 46, 47


class RiscV:
    qemu, machine = "qemu-riscv32", 243
    RA, SAVED, A0, A1, A2, A3, A7, T0 = 1, 9, 10, 11, 12, 13, 17, 5

    def _pack(self, *words):
        return struct.pack(f"<{len(words)}I", *words)

    def _immediate(self, opcode, kind, target, source, value):
        return value << 20 | source << 15 | kind << 12 | target << 7 | opcode

    def _register(self, group, kind, target, first, second):
        return group << 25 | second << 20 | first << 15 | kind << 12 | target << 7 | 0x33

    def _load(self, target, offset):
        return self._immediate(0x03, 2, target, self.SAVED, offset)

    def stubs(self):
        a0, a1, t0 = self.A0, self.A1, self.T0
        back = self._immediate(0x67, 0, 0, self.RA, 0)
        remainder_sign = self._register(1, 6, t0, a0, a1), self._immediate(0x13, 5, t0, t0, 0x41F)
        add = self._register(0, 0, a0, a0, t0)
        divide = (*remainder_sign, self._register(1, 4, a0, a0, a1), add, back)
        modulo = (self._register(0, 7, t0, t0, a1), self._register(1, 6, a0, a0, a1), add, back)
        return self._pack(back), self._pack(*divide), self._pack(*remainder_sign, *modulo)

    def driver(self, records, calls):
        """Its first word is not run. Records are at a multiple of 4096."""
        advance = self._immediate(0x13, 0, self.SAVED, self.SAVED, 24)
        arguments = [self._load(self.A0 + i, 4 + 4 * i) for i in range(4)]
        store_result = self.A0 << 20 | self.SAVED << 15 | 2 << 12 | 20 << 7 | 0x23
        call = self._load(self.T0, 0), self._immediate(0x67, 0, self.RA, self.T0, 0), store_result
        write, leave = (self._immediate(0x13, 0, self.A7, 0, number) for number in (64, 93))
        start = records | self.SAVED << 7 | 0x37
        ending = (*arguments, write, 0x73, leave, 0x73)
        return self._pack(0, start, *(*arguments, *call, advance) * calls, *ending)


class Xtensa:
    qemu, machine = "qemu-xtensa", 94
    ENTRY, RETURN, CALL_A8, SYSCALL = 0x004136, 0x000090, 0x0008E0, 0x005000

    def _pack(self, *words):
        return b"".join(word.to_bytes(3, "little") for word in words)

    def _register(self, operation, target, first, second):
        return operation << 16 | target << 12 | first << 8 | second << 4

    def _immediate(self, kind, target, base, value):
        return value << 16 | kind << 12 | base << 8 | target << 4 | 2

    def _load(self, target, offset):
        return self._immediate(2, target, 7, offset // 4)

    def stubs(self):
        remainder_sign = (self.ENTRY, self._register(0xF2, 4, 2, 3), self._register(0x31, 4, 15, 4))
        finish = (self._register(0x80, 2, 2, 4), self.RETURN)
        divide = self._pack(*remainder_sign, self._register(0xD2, 2, 2, 3), *finish)
        modulo = (self._register(0x10, 4, 4, 3), self._register(0xF2, 2, 2, 3))
        identity = self._pack(self.ENTRY, self.RETURN)
        return identity, divide, self._pack(*remainder_sign, *modulo, *finish)

    def driver(self, records, calls):
        arguments = [self._load(10 + i, 4 + 4 * i) for i in range(4)]
        call = self._load(8, 0), self.CALL_A8, self._immediate(6, 10, 7, 5)
        advance = self._immediate(12, 7, 7, 24)
        write, leave = (self._immediate(10, 2, 0, number) for number in (13, 118))
        ending = (self._load(6, 4), self._load(3, 8), self._load(4, 12), write, self.SYSCALL)
        load_first_word = 0xFFFF71
        body = (load_first_word, *(*arguments, *call, advance) * calls)
        return struct.pack("<I", records) + self._pack(*body, *ending, leave, self.SYSCALL)


PROCESSORS = {"rv32imc": RiscV(), "xtensawin": Xtensa()}


def run(processor, calls, folder):
    """Each call is code and arguments, ints or bytes. Returns each result, and its buffers."""
    memory = bytearray(_CODE)

    def place(content, alignment=4):
        memory.extend(bytes(-len(memory) % alignment))
        memory.extend(content)
        return _BASE + len(memory) - len(content)

    def place_words(*words):
        return place(struct.pack(f"<{len(words)}I", *(word % 2**32 for word in words)))

    identity, divide, modulo = map(place, processor.stubs())
    table = [0] * 80
    table[_FROM_OBJECT] = table[_TO_OBJECT] = table[_CHECK_ARGUMENTS] = identity
    table[_FLOOR_DIVIDE], table[_MODULO] = divide, modulo
    constants = place_words(*[place_words(*table)] * 64)
    function = place_words(0, place_words(0, 0, 0, constants), 0, 0)
    entries = {code: place(code) for code in {code for code, _ in calls}}

    place(b"", 4096)  # a page that holds code is slow to write to
    records, addresses = [], []
    for code, arguments in calls:
        addresses.append([x if isinstance(x, int) else place(x) for x in arguments])
        records += [entries[code], function, len(arguments), 0, place_words(*addresses[-1]), 0]
    first_record = place(b"", 4096)
    place_words(*records, 0, 1, _BASE, len(memory) + 4 * len(records), 0)
    entry = place(processor.driver(first_record, len(calls)), 4096) + 4

    header = struct.pack(
        "<HHIIIIIHHHHHH", 2, processor.machine, 1, entry, 52, 0, 0, 52, 32, 1, 0, 0, 0
    )
    segment = struct.pack("<8I", 1, 0, _BASE, _BASE, len(memory), len(memory), 7, 4096)
    memory[:84] = b"\x7fELF\x01\x01\x01" + bytes(9) + header + segment
    program = folder / "kernels"
    program.write_bytes(memory)
    program.chmod(0o700)
    with (folder / "memory").open("wb") as output:
        subprocess.run([processor.qemu, program], stdout=output, timeout=60, check=False)
    after = (folder / "memory").read_bytes()
    assert after, "the program crashed"
    return [
        (
            struct.unpack_from("<i", after, first_record - _BASE + 24 * i + 20)[0],
            [
                after[at - _BASE :][: len(argument)]
                for at, argument in zip(addresses[i], arguments, strict=True)
                if not isinstance(argument, int)
            ],
        )
        for i, (_, arguments) in enumerate(calls)
    ]
