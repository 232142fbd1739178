"""`vectors.dot`, `vectors.add` and `kernels.biquad` in ARMv6-M assembly, with the same results."""

import micropython
from micropython import const

# Instructions that MicroPython's assembler lacks.
_LOAD_UINT16_R4_AT_R0_PLUS_R2 = const(0x5A84)
_LOAD_UINT16_R5_AT_R1_PLUS_R2 = const(0x5A8D)
_LOAD_R3_R4_FROM_R2 = const(0xCA18)  # which advances
_STORE_R3_TO_R0 = const(0xC008)
_ADD_R4_TO_LR = const(0x44A6)
_COMPARE_R0_R12 = const(0x4560)
_COMPARE_R2_R8 = const(0x4542)


@micropython.asm_thumb
def dot(r0, r1, r2):
    mov(r3, 0)
    mov(r6, 1)
    lsl(r6, r6, 15)
    lsl(r2, r2, 1)
    b(NEXT)
    label(VALUE)
    data(2, _LOAD_UINT16_R4_AT_R0_PLUS_R2, _LOAD_UINT16_R5_AT_R1_PLUS_R2)
    sub(r4, r4, r6)
    sub(r5, r5, r6)
    mul(r4, r5)
    add(r3, r3, r4)
    label(NEXT)
    sub(r2, 2)
    bpl(VALUE)
    mov(r0, r3)


@micropython.asm_thumb
def add(r0, r1, r2):
    label(VALUE)
    ldr(r3, [r0, 0])
    ldrh(r4, [r1, 0])
    add(r3, r3, r4)
    data(2, _STORE_R3_TO_R0)
    add(r1, 2)
    sub(r2, 1)
    bne(VALUE)


@micropython.asm_thumb
def biquad(r0, r1, r2):
    # r7 is the bias, r12 the values' end, r8 the taps' end, and lr the sum of magnitudes.
    mov(r4, r8)
    push({r4})
    lsl(r1, r1, 2)
    add(r1, r0, r1)
    mov(r12, r1)
    mov(r1, 40)
    add(r1, r2, r1)
    mov(r8, r1)
    mov(r7, 0)
    mov(lr, r7)
    mov(r7, 1)
    lsl(r7, r7, 29)

    label(VALUE)
    ldr(r3, [r0, 0])
    str(r3, [r2, 0])
    mov(r5, 0)
    ldr(r6, [r2, 40])
    sub(r6, r6, r7)  # the upper halves' sum, and the carry
    label(TAP)
    data(2, _LOAD_R3_R4_FROM_R2)
    sub(r3, r3, r7)
    sub(r4, r4, r7)
    asr(r1, r3, 14)
    mul(r1, r4)
    add(r5, r5, r1)
    mul(r3, r4)
    add(r6, r6, r3)
    data(2, _COMPARE_R2_R8)
    bne(TAP)
    sub(r2, 40)
    lsl(r1, r5, 14)
    sub(r6, r6, r1)
    asr(r1, r6, 14)
    add(r5, r5, r1)
    lsl(r1, r1, 14)
    sub(r6, r6, r1)
    add(r6, r6, r7)
    str(r6, [r2, 40])
    asr(r6, r5, 31)
    eor(r5, r6)
    sub(r5, r5, r6)  # sign and magnitude
    lsr(r1, r7, 2)
    cmp(r5, r1)
    ble(BOUNDED)
    mov(r5, r1)
    label(BOUNDED)
    lsr(r4, r5, 4)
    data(2, _ADD_R4_TO_LR)
    eor(r5, r6)
    sub(r5, r5, r6)
    add(r3, r5, r7)
    ldr(r4, [r2, 24])
    str(r4, [r2, 32])
    str(r3, [r2, 24])
    ldr(r4, [r2, 8])
    str(r4, [r2, 16])
    ldr(r4, [r2, 0])
    str(r4, [r2, 8])
    data(2, _STORE_R3_TO_R0, _COMPARE_R0_R12)
    bne(VALUE)
    mov(r0, lr)
    pop({r4})
    mov(r8, r4)
