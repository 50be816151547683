"""Tell whether one run of a function can evaluate two given expressions."""

import ast

from docwire.analysis.index import Index


def can_share_a_path(index: Index, one: ast.expr, other: ast.expr) -> bool:
    """Return False only if branches or early exits keep two expressions apart."""
    if index.scope_of(one) is not index.scope_of(other):
        return True
    first, second = sorted((one, other), key=lambda node: (node.lineno, node.col_offset))
    above_first = [first, *index.ancestors(first)]
    above_second = [second, *index.ancestors(second)]
    shared = []
    while above_first and above_second and above_first[-1] is above_second[-1]:
        shared.append(above_first.pop())
        above_second.pop()
    if not above_first or not above_second:
        return True
    if shared and _are_alternatives(shared[-1], above_first[-1], above_second[-1]):
        return False
    if any(isinstance(each, ast.Try) for each in shared + above_first):
        return True  # The first may raise, and a handler may go on to the second.
    return not any(_ends_in_exit(index, each) for each in above_first[:-1])


def is_last_step(index: Index, node: ast.AST) -> bool:
    """Tell whether the function ends, or goes round a loop, once a node's statement has run."""
    for each in index.ancestors(node):
        parent = index.parents[each]
        blocks = (getattr(parent, field, None) for field in ("body", "orelse"))
        for block in blocks:
            if isinstance(block, list) and each in block[:-1]:
                following = block[block.index(each) + 1]
                return isinstance(following, ast.Return) and not isinstance(
                    following.value, ast.Call
                )
    return True


def _are_alternatives(branch: ast.AST, one: ast.AST, other: ast.AST) -> bool:
    match branch:
        case ast.If(_, body, orelse):
            return one in body and other in orelse
        case ast.IfExp(test):
            return test not in (one, other)
    return isinstance(one, ast.match_case) and isinstance(other, ast.match_case)


def _ends_in_exit(index: Index, node: ast.AST) -> bool:
    """Tell whether a node is a statement of a block that always leaves the function."""
    parent = index.parents[node]
    blocks = (getattr(parent, field, None) for field in ("body", "orelse"))
    return any(isinstance(each, list) and node in each and _exits(each) for each in blocks)


def _exits(block: list[ast.stmt]) -> bool:
    pending = [block]
    for each in pending:
        match each:
            case [*_, ast.If(_, body, orelse)]:
                pending += [body, orelse]
            case [*_, ast.With(_, body)]:
                pending.append(body)
            case [*_, ast.Return() | ast.Raise()]:
                pass
            case _:
                return False
    return True
