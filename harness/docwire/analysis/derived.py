"""Find the attributes that are computed from a use of a value."""

import ast

from docwire.analysis.index import Index


def attributes_computed_at(index: Index, use: ast.AST) -> set[str]:
    """Return the attributes that a use assigns or selects, directly or through local variables."""
    scope = index.scope_of(use)
    found: set[str] = set()
    statements = [index.statement_of(use)]
    seen = set(statements)
    for statement in statements:
        following: list[ast.stmt] = []
        if isinstance(statement, (ast.If, ast.For, ast.While)):
            following += statement.body + statement.orelse
        for target in _targets(statement):
            if isinstance(target, ast.Attribute):
                found.add(scope.mangle(target.attr))
            elif isinstance(target, ast.Name):
                reads = scope.reads.get(target.id, ())
                following += [index.statement_of(r) for r in reads if r.lineno > statement.lineno]
        statements += [each for each in dict.fromkeys(following) if each not in seen]
        seen.update(following)
    return found


def _targets(statement: ast.stmt) -> list[ast.expr]:
    match statement:
        case ast.Assign([ast.Tuple() | ast.List()], ast.Tuple() | ast.List()):
            return []  # Each item has a source of its own.
        case ast.Assign([ast.Tuple(targets)]) | ast.Assign(targets):
            return targets
        case ast.AnnAssign(target) | ast.AugAssign(target):
            return [target]
    return []
