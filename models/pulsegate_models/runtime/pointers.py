"""Viper's pointer arithmetic, rewritten for a host that has only indices.

`p = ptr32(int(p) + n)` moves a pointer by n bytes. It makes a board's loops twice as fast, since a
constant index is then one instruction. Here it becomes an offset that is added to p's indices.
"""

import ast

_ITEM_BYTES = {"ptr8": 1, "ptr16": 2, "ptr32": 4}


def without_pointer_arithmetic(module: ast.Module) -> ast.Module:
    for function in module.body:
        if isinstance(function, ast.FunctionDef):
            moved = {move[0] for node in ast.walk(function) if (move := _move(node))}
            _Offsets(moved).visit(function)
            after_docstring = ast.get_docstring(function) is not None
            for pointer in sorted(moved):
                function.body.insert(after_docstring, _statement(f"{pointer}_at = 0", function))
    return module


def _move(node: ast.AST) -> tuple[str, str] | None:
    """The pointer that a statement moves, and the statement that does so on the host."""
    match node:
        case ast.Assign(
            targets=[ast.Name(pointer)],
            value=ast.Call(ast.Name(kind), [ast.BinOp(_, ast.Add() | ast.Sub() as sign, distance)]),
        ) if kind in _ITEM_BYTES:
            change = "+=" if isinstance(sign, ast.Add) else "-="
            items = f"({ast.unparse(distance)}) // {_ITEM_BYTES[kind]}"
            return pointer, f"{pointer}_at {change} {items}"
    return None


def _statement(source: str, beside: ast.AST) -> ast.stmt:
    statement = ast.parse(source).body[0]
    for node in ast.walk(statement):
        ast.copy_location(node, beside)
    return statement


class _Offsets(ast.NodeTransformer):
    def __init__(self, pointers: set[str]) -> None:
        self._pointers = pointers

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        move = _move(node)
        return _statement(move[1], node) if move else self.generic_visit(node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.value, ast.Name) and node.value.id in self._pointers:
            offset = ast.Name(f"{node.value.id}_at", ast.Load())
            node.slice = ast.BinOp(offset, ast.Add(), node.slice)
        return ast.fix_missing_locations(node)
