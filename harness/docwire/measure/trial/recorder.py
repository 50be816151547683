"""Record what an example does with the catalogued symbols. Nothing is changed."""

import inspect
from collections.abc import Sequence
from typing import Any

from docwire.measure.observations import (
    RECORDED_VISITS,
    Baseline,
    Mutation,
    Observation,
    Recording,
    RejectionKey,
    StoredCopy,
    Use,
    Visit,
)
from docwire.measure.reasons import Reason
from docwire.measure.trial.arguments import Arguments
from docwire.measure.trial.entry_points import Role
from docwire.measure.trial.interception import Call
from docwire.measure.trial.observer import Observer, live_objects
from docwire.measure.trial.origins import Origins
from docwire.measure.trial.replacements import is_default, is_same, own_methods, replacements
from docwire.measure.trial.stored_copies import StoredCopyFinder
from docwire.options.model import Target
from docwire.options.symbols import Entry, Library


class Recorder(Observer):
    """Fills a `Recording`."""

    def __init__(
        self,
        library: Library,
        origins: Origins,
        detailed: frozenset[Target] | None,
        injectable: frozenset[Target] = frozenset(),
    ) -> None:
        """Prepare knock-outs of the `detailed` targets (None means all), and some injections."""
        super().__init__(library, origins)
        self._omitted: set[tuple[str, str]] = set()
        self.wants_omitted = detailed is not None
        self._injectable = injectable
        self.aftermath.notes_results = bool(injectable)
        self._uses: dict[Target, Use] = {}
        self._reasons: dict[Target, Reason] = {}
        self._stored_copies: dict[Target, dict[Visit, list[StoredCopy]]] = {}
        self._rejected_calls: set[RejectionKey] = set()
        self._bare_decorators: set[str] = set()
        self._plain_calls: set[str] = set()
        self._detailed = detailed
        self._lent: list[tuple[Call, str, str]] = []
        self._written: dict[Target, None] = {}
        self._entered: set[str] = set()

    def labels(self) -> dict[Target, frozenset[str]]:
        """Return the options that the example has set, each with the labels of its values."""
        # An empty list was more than the default after all, if the library has filled it.
        for call, member, contract in self._lent:
            if call.given[member].value:
                self.contract = contract
                self._set(call, member)
        self._uses |= self.lookups.seen.uses
        self._reasons |= dict.fromkeys(self.lookups.seen.defaults, Reason.DEFAULT_VALUE)
        return {target: use.labels for target, use in list(self._uses.items())}

    def omitted(self) -> frozenset[Target]:
        """Return the options that some call or lookup has left at their default."""
        return frozenset(Target(*each) for each in list(self._omitted)) | self.lookups.seen.omitted

    def finish(self, observation: Observation, seconds: float, memory: int) -> Recording:
        """Return the recording, once the example has ended."""
        uses = {target: self._uses[target] for target in self.labels()}
        for target in self._written:
            is_entered = target.symbol in self._entered
            self._reasons.setdefault(
                target, Reason.DEFAULT_VALUE if is_entered else Reason.SET_ON_IMPORT
            )
        return Recording(
            observation,
            Baseline(self._stored_copies, frozenset(self._rejected_calls), seconds, memory),
            uses,
            self._reasons,
            frozenset(self._bare_decorators),
            frozenset(self._plain_calls),
        )

    def starting(self, call: Call, arguments: Arguments) -> None:
        """Judge the arguments now, before the call can change them."""
        path, signature = call.entry.path, call.entry.signature
        self._entered.add(path)
        if not self.contract:
            return
        self._omitted.update((path, member) for member in call.omitted)
        if self._injectable:
            omitted = {Target(path, member) for member in call.omitted}
            self.aftermath.follow(call, arguments, omitted & self._injectable)
        defaults = list(call.defaults)
        for member, argument in call.given.items():
            if is_default(argument.value, signature.default(member)):
                defaults.append(member)
                self._lent.append((call, member, self.contract))
            else:
                self._set(call, member)
        for member in defaults:
            self._reasons.setdefault(Target(path, member), Reason.DEFAULT_VALUE)

    def returned(self, call: Call) -> None:
        """Note what the call returned, and where it has stored its arguments."""
        self.aftermath.ended(call)
        signature = call.entry.signature
        first = call.given.get(next(iter(signature.positional), ""))
        if first and call.is_direct and not (callable(first.value) and callable(call.result)):
            self._plain_calls.add(call.entry.path)
        for member in self._wanted_members(call):
            self.note_result(call, member)
        if not (members := self._detailed_members(call)):
            return
        # What a plain function returns is its work, unless it keeps an argument under its name.
        is_instance = inspect.isclass(signature.symbol) and call.role is not Role.CLASS_HOOK
        by_value = is_instance or callable(call.result)
        self._note_copies(call, members, (0, call.result), by_name=is_instance, by_value=by_value)
        if call.receiver is not None and call.receiver is not call.result:
            self._note_copies(call, members, (1, call.receiver), by_name=False, by_value=False)

    def yielded(self, call: Call, value: Any) -> None:
        """Note what the call has yielded."""
        for member in self._wanted_members(call):
            self.note_value(call, member, value)

    def raised(self, call: Call, error: BaseException) -> None:
        """Note where the call raised, so that validation can be told from an effect."""
        for member in call.given:
            self.note_error(call, member, error)

    def applied(self, call: Call, decorated: Any) -> None:
        """Note where the decorated object stores the decorator or its arguments."""
        if call.applications < RECORDED_VISITS:
            members = self._detailed_members(call)
            members += [""] if self._is_detailed(call, "") else []
            self._note_copies(call, members, (0, decorated), by_name=False, by_value=True)

    def calling(self, entry: Entry, written: Sequence[str], function: Any) -> Any:
        """Note the members that the page spells out, since the callee cannot see them all."""
        signature = entry.signature
        if self.contract:
            members = filter(None, map(signature.member_for, written))
            self._written |= dict.fromkeys(Target(entry.path, member) for member in members)
            if not inspect.isclass(signature.symbol) or own_methods(signature.symbol):
                self._use_symbol(entry, Mutation.IDLE)
        return function

    def decorating(self, entry: Entry, maker: Call | None, decorator: Any) -> Any:
        """Note that the symbol can be left off."""
        if maker is None:
            self._bare_decorators.add(entry.path)
        self._use_symbol(entry, Mutation.LEAVE_OFF)
        return decorator

    def marking(self, entry: Entry, marker: object) -> object:
        """Note that the symbol can be left off."""
        self._use_symbol(entry, Mutation.LEAVE_OFF)
        return marker

    def exited(self, key: RejectionKey, *, is_rejected: bool) -> None:
        """Note where the library rejects a declaration."""
        if is_rejected:
            self._rejected_calls.add(key)

    def _set(self, call: Call, member: str) -> None:
        signature, value = call.entry.signature, call.given[member].value
        target, label = Target(call.entry.path, member), signature.label(member, value)
        use = self._uses.get(target) or Use(self.contract)
        if label not in use.labels:
            use = self._uses[target] = use._replace(labels=use.labels | {label})
        if self._detailed is not None and target not in self._detailed:
            return
        mutation = Mutation.REPLACE if signature.is_required(member) else Mutation.DROP
        others = replacements(value, signature.choices(member).values())
        self._uses[target] = Use(
            use.contract,
            use.is_direct or call.is_direct,
            use.is_distinct or not is_same(value, signature.default(member)),
            use.mutations | {mutation},
            max(use.replacements, len(others)),
            use.labels,
        )

    def _use_symbol(self, entry: Entry, mutation: Mutation) -> None:
        if self.contract:
            target = Target(entry.path)
            use = self._uses.get(target) or Use(self.contract, is_direct=True, is_distinct=True)
            self._uses[target] = use._replace(mutations=use.mutations | {mutation})

    def _wanted_members(self, call: Call) -> list[str]:
        path, detailed = call.entry.path, self._detailed
        given = [x for x in call.given if detailed is None or Target(path, x) in detailed]
        omitted = call.omitted if self._injectable else ()
        return given + [x for x in omitted if Target(path, x) in self._injectable]

    def _detailed_members(self, call: Call) -> list[str]:
        return [member for member in call.given if self._is_detailed(call, member)]

    def _is_detailed(self, call: Call, member: str) -> bool:
        is_wanted = self._detailed is None or Target(call.entry.path, member) in self._detailed
        return is_wanted and call.visits.get(member, RECORDED_VISITS) < RECORDED_VISITS

    def _note_copies(
        self, call: Call, members: list[str], holder: tuple[int, Any], **matching: bool
    ) -> None:
        if not members:
            return
        live = live_objects(call)
        finder = StoredCopyFinder(*holder, live)
        for member in members:
            # When a decorator is left off, the stored copies of all its arguments go with it.
            copies = [
                copy
                for name in ([member] if member else live)
                for copy in finder.find(name, call.entry.signature.spellings(name), **matching)
                if member or copy.is_likely
            ]
            by_visit = self._stored_copies.setdefault(Target(call.entry.path, member), {})
            by_visit.setdefault((call.visits[member], call.applications), []).extend(copies)
