"""Runs viper kernels with a board's limits checked.

On a desktop, viper's integers have 64 bits, and its pointers never have bounds. Here every
access must be inside its buffer. Every intermediate must fit 32 bits and every store be unsigned,
unless the kernel says that it works modulo 2**32; then they wrap.
"""

import ast
import functools
import inspect
import operator

from pulsegate_models.runtime.pointers import without_pointer_arithmetic

_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
}


class Pointer:
    def __init__(self, buffer, bits, wraps):
        self._wraps = wraps
        self._items = memoryview(buffer)
        assert self._items.itemsize * 8 == bits

    def __getitem__(self, index):
        assert index >= 0
        return self._items[index]

    def __setitem__(self, index, value):
        assert index >= 0
        assert value >= 0 or self._wraps, "a negative value would load differently on a desktop"
        self._items[index] = value


def _checked(apply, wraps):
    is_shift = apply in (operator.lshift, operator.rshift)

    def checked(left, right):
        assert not is_shift or 0 <= right < 32
        result = apply(left, right)
        if wraps:
            return (result + 2**31) % 2**32 - 2**31
        assert -(2**31) <= result < 2**31, f"{apply.__name__}({left}, {right}) overflows"
        return result

    return checked


class _CheckArithmetic(ast.NodeTransformer):
    def visit_BinOp(self, node):
        self.generic_visit(node)
        return ast.Call(ast.Name(type(node.op).__name__, ast.Load()), [node.left, node.right], [])

    def visit_AugAssign(self, node):
        current = ast.parse(ast.unparse(node.target), mode="eval").body
        return ast.Assign([node.target], self.visit(ast.BinOp(current, node.op, node.value)))


@functools.cache
def _narrowed(function):
    tree = without_pointer_arithmetic(ast.parse(inspect.getsource(function)))
    definition = tree.body[0]
    definition.decorator_list = []
    kinds = [argument.annotation.id for argument in definition.args.args]
    wraps = "modulo 2**32" in (function.__doc__ or "")
    checks = {node.__name__: _checked(apply, wraps) for node, apply in _OPERATORS.items()}
    scope = function.__globals__ | checks
    tree = ast.fix_missing_locations(_CheckArithmetic().visit(tree))
    exec(compile(tree, function.__name__, "exec"), scope)
    return scope[function.__name__], kinds, wraps


def call_narrow(kernel, *arguments):
    function, kinds, wraps = _narrowed(kernel.function)
    pairs = zip(arguments, kinds, strict=True)
    return function(
        *(x if kind == "int" else Pointer(x, int(kind[3:]), wraps) for x, kind in pairs)
    )
