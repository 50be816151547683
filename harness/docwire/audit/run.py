"""Apply the rules to a package, judge what they see, and word the findings."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from docwire.analysis import Program, Scope, Unreadable
from docwire.audit import silencing
from docwire.audit.docstrings import description
from docwire.audit.doubts import SIGNATURE_DOUBTS, judge
from docwire.audit.library import Library
from docwire.audit.model import Alarm, Confidence, Excerpt, Loss, Report
from docwire.audit.packages import Selection, select
from docwire.audit.public import public_options
from docwire.audit.rules import EXPLAINING_RULES, FOR_CHANGES, RULES
from docwire.findings import Location, UsageError
from docwire.options import policy
from docwire.options.frameworks import find_declarations
from docwire.options.source_api import SourceApi

UNUSED_IGNORE = "unused-ignore"
UNREADABLE = "unreadable"
ALL_RULES = frozenset({*RULES, UNUSED_IGNORE, UNREADABLE})
DEFAULT_RULES = ALL_RULES - FOR_CHANGES
_MOST_NAMED = 5


class Judged(NamedTuple):
    """A loss, with the confidence in it, and what silences it."""

    rule: str
    loss: Loss
    confidence: Confidence
    doubts: tuple[tuple[str, str], ...]
    comments: set[tuple[str, int]]
    exemptions: set[str]


class Audit:
    """One run of some rules over some packages."""

    def __init__(
        self,
        selection: Selection,
        folder: Path,
        exemptions: Collection[str] = (),
        rules: Collection[str] = DEFAULT_RULES,
        like: "Audit | None" = None,
    ) -> None:
        """Name files as seen from a folder. `like` is an audit of another version of the code."""
        self.selection, self.folder = selection, folder.resolve()
        self.exemptions, self.rules = exemptions, rules
        program = Program(selection.roots, like.library.program if like else None)
        program.code.index.complete()
        self._api = SourceApi(program.code, selection.modules, selection.exports_only)
        self._declared = find_declarations(program.code, selection.modules)
        options = public_options(program.code, self._api, self._declared.options)
        self.library: Library = Library(program, options, selection.modules)

    def report(self) -> Report:
        """Return the likely and the possible findings that nothing silences."""
        findings: list[Alarm] = []
        needed: set[str] = set()
        # Only a run over whole packages can tell that a comment silences nothing.
        is_whole = all(name in self.selection.roots for name in self.selection.modules)
        idle = set(self._comments) if is_whole and UNUSED_IGNORE in self.rules else set()
        for each in self.judged():
            if each.confidence is not Confidence.HIDDEN:
                idle -= each.comments
                needed |= each.exemptions
                if each.rule in self.rules and not each.comments and not each.exemptions:
                    findings.append(self.finding(each))
        findings += map(self._unused_ignore, idle)
        files = self.library.index.unreadable
        unreadable = sorted(each._replace(path=self._shown(each.path)) for each in files)
        modules = {
            self._shown(str(x)): name for name, x in self.library.index.files.items() if files
        }
        for file in unreadable:
            exemptions = {x for x in self.exemptions if policy.covers(x, modules[file.path])}
            needed |= exemptions
            if UNREADABLE in self.rules and not exemptions:
                findings.append(_unreadable(file, modules[file.path]))
        count = len(self.library.options) + len({(x.path, x.name) for x in self.library.declared})
        notes = self._declared.notes(self._shown)
        if missing := ", ".join(f"`{each}`" for each in self._api.missing[:_MOST_NAMED]):
            more = ", and more" if len(self._api.missing) > _MOST_NAMED else ""
            notes.append(f"Not listed: exports whose definition was not found ({missing}{more}).")
        return Report(sorted(findings), unreadable, count, frozenset(needed), tuple(notes))

    def judged(self) -> Iterator[Judged]:
        """Yield one loss for each cause."""
        code = self.library.code
        for rule, loss in self._losses():
            confidence, doubts = judge(self.library, rule, loss)
            comments = silencing.lines_of(code, loss) & self._comments.keys()
            exemptions = {e for e in self.exemptions if silencing.means(code, e, loss.option)}
            yield Judged(rule, loss, confidence, doubts, comments, exemptions)

    def finding(self, judged: Judged) -> Alarm:
        """Put a loss into words."""
        loss, option = judged.loss, judged.loss.option
        where, lost_at = self.location(option.node), self.location(loss.node)
        place = f"line {lost_at.line}" if lost_at.path == where.path else str(lost_at)
        what = loss.what_happens.replace("{where}", place)
        return Alarm(
            where,
            judged.rule,
            option.path,
            option.name,
            message=f"`{option.name}` of `{option.path}` {what}",
            fix=loss.fix,
            confidence=judged.confidence,
            lost_at=lost_at,
            lost_in=loss.scope.qualname,
            excerpt=self._excerpt(loss.node),
            promise=option.declaration.member.description
            if option.declaration
            else next(iter(description(option)), ""),
            doubts=judged.doubts,
            pattern=_pattern(judged),
        )

    def location(self, node: ast.AST) -> Location:
        """Return the file and line of a node."""
        path = self.library.index.scope_of(node).source.path
        return Location(self._shown(path), getattr(node, "lineno", 1))

    def _losses(self) -> Iterable[tuple[str, Loss]]:
        """Keep one loss for each value and place, and the option that speaks best for it."""
        causes: dict[tuple[ast.AST, str], tuple[str, Loss]] = {}
        explained: set[tuple[Scope, str]] = set()
        for rule, find in RULES.items():
            # A comment may be there for a rule that is off, and then it is not idle.
            if rule in FOR_CHANGES and rule not in self.rules and not self._comments:
                continue
            losses = [each for each in find(self.library) if explained.isdisjoint(_values(each))]
            for loss in losses:
                cause = loss.node, _plain(loss.name)
                earlier_rule, earlier = causes.setdefault(cause, (rule, loss))
                if earlier is not loss and earlier_rule == rule and _rank(loss) > _rank(earlier):
                    causes[cause] = rule, loss
            if rule in EXPLAINING_RULES:
                explained.update((each.scope, each.name) for each in losses)
            elif rule == "never-read":  # An option with no use is not also lost on some path.
                explained.update((each.option.scope, each.option.name) for each in losses)
        return causes.values()

    @cached_property
    def _comments(self) -> dict[tuple[str, int], str]:
        """The text of each line that has an ignore comment, by its file and number."""
        sources = (each.source for each in self.library.index.scopes.values() if not each.parent)
        return {
            (source.path, line): source.lines[line - 1]
            for source in sources
            for line in silencing.comments(source)
        }

    def _unused_ignore(self, comment: tuple[str, int]) -> Alarm:
        where, text = Location(self._shown(comment[0]), comment[1]), self._comments[comment]
        excerpt = Excerpt(text, text.rfind("#"), len(text))
        message = "this comment silences nothing"
        return Alarm(
            where,
            UNUSED_IGNORE,
            "",
            "",
            message,
            "remove it",
            Confidence.LIKELY,
            where,
            "",
            excerpt,
        )

    def _excerpt(self, node: ast.AST) -> Excerpt:
        assert isinstance(node, (ast.expr, ast.stmt, ast.arg, ast.keyword))
        text = self.library.index.scope_of(node).source.lines[node.lineno - 1]
        data = text.encode()  # Python counts columns in bytes.
        end = node.end_col_offset if node.end_lineno == node.lineno else len(data)
        return Excerpt(text, len(data[: node.col_offset].decode()), len(data[:end].decode()))

    def _shown(self, path: str) -> str:
        file, folder = Path(path), self.folder
        return (file.relative_to(folder) if file.is_relative_to(folder) else file).as_posix()


def audit(
    packages: Iterable[str],
    folder: Path,
    exemptions: Collection[str] = (),
    root: Path | None = None,
    *,
    possible: bool = False,
) -> Report:
    """Audit some import names or paths, as seen from a folder.

    An exemption is the dotted name of an option, symbol or module whose findings are left out.
    Import names are also looked for in the project's root.
    The report holds the likely findings and, if `possible` is true, the possible ones too.
    """
    report = Audit(select(packages, folder, root or folder), folder, exemptions).report()
    alarms = merge_repeats(report.alarms)
    return report._replace(alarms=alarms if possible else likely(alarms))


def _unreadable(file: Unreadable, module: str) -> Alarm:
    where = Location(file.path, file.line)
    message = f"`{module}` was not audited, because it does not parse: {file.reason}"
    fix = f'correct it, run a Python that knows its syntax, or add "{module}" to `ignore`'
    excerpt = Excerpt("", 0, 0)
    return Alarm(where, UNREADABLE, module, "", message, fix, Confidence.LIKELY, where, "", excerpt)


def likely(alarms: Iterable[Alarm]) -> list[Alarm]:
    """Return the findings that nothing gives a reason to doubt."""
    return [each for each in alarms if each.confidence is Confidence.LIKELY]


def needed_exemptions(names: Collection[str], folder: Path) -> frozenset[str]:
    """Return those of some dotted names that silence a finding in the package that they name."""
    needed: frozenset[str] = frozenset()
    for package in {name.partition(".")[0] for name in names}:
        try:
            needed |= audit([package], folder, names).needed
        except UsageError:  # The package is gone, or has no source.
            continue
    return needed


def merge_repeats(findings: list[Alarm]) -> list[Alarm]:
    """Make one finding of those that repeat a pattern, since they share a cause."""
    groups: dict[object, list[Alarm]] = defaultdict(list)
    for each in findings:
        # A likely finding stands for no more than one option in one function.
        own = (each.where, each.lost_in) if each.confidence is Confidence.LIKELY else None
        groups[each.pattern, own].append(each)
    return [
        replace(first, also_at=tuple(each.lost_at for each in rest))
        for first, *rest in groups.values()
    ]


def _pattern(judged: Judged) -> tuple[str, ...]:
    """Name the value, and the method or the callee that loses it."""
    loss, scope = judged.loss, judged.loss.scope
    is_method = scope.owner and scope.name not in ("__init__", "__new__")
    place = scope.name if is_method else f"{scope.source.name}.{scope.qualname}"
    if loss.omission and not loss.reach:
        place = f"{scope.name} {loss.omission.callee}"
    is_imposed = any(name in SIGNATURE_DOUBTS for name, _ in judged.doubts)
    if is_imposed and not description(loss.option):
        place = ""  # Whatever demands the parameter is the one cause.
    return judged.rule, loss.option.name, place


def _values(loss: Loss) -> list[tuple[Scope, str]]:
    """Name the variable that is lost and, if it has no use at all, the option too."""
    option = loss.option
    return [(loss.scope, loss.name), *([(option.scope, option.name)] if loss.reach else [])]


def _plain(name: str) -> str:
    return name.rpartition(".")[2].lstrip("_")


def _rank(loss: Loss) -> tuple[bool, bool]:
    """Prefer an option that is documented, and then one that is declared where it is lost."""
    return bool(description(loss.option)), loss.option.scope is loss.scope
