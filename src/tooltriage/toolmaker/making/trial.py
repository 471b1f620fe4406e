"""One function against the examples: which of them it serves, and whether that earns it trust."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations, islice, permutations
from typing import Any

from tooltriage.core.errors import one_line
from tooltriage.toolmaker.code import parse_code
from tooltriage.toolmaker.making import probing
from tooltriage.toolmaker.making.examples import Arguments, Member, Solution, bindings
from tooltriage.toolmaker.making.probing import Probe, Witness
from tooltriage.toolmaker.records import Family, Function, Origin
from tooltriage.toolmaker.running import Runner, takes_table
from tooltriage.toolmaker.signature import signature
from tooltriage.toolmaker.tables import expected_columns
from tooltriage.toolmaker.verification import flaw, literals, rounded_to, rules_out_luck
from tooltriage.toolmaker.wording import Wording

SMALLEST_FAMILY = 3
"""One example to make a tool from, and two that the maker did not see."""

_MOST_REORDERED = 4
_PROBED_CASES = 3


@dataclass
class Trial:
    function: Function
    origin: Origin
    runner: Runner
    seen: Sequence[Member] = ()
    """Those that the function was written from."""
    cases: dict[Member, Arguments] = field(default_factory=dict)
    wrong: dict[Member, str] = field(default_factory=dict)
    """Examples of its family, and what it made of each."""
    _wordings: dict[tuple[str, tuple[str, ...]], tuple[Wording, Member]] = field(default_factory=dict)

    def accept(self, member: Member, arguments: Arguments) -> None:
        self.cases[member] = arguments
        if takes_table(self.function) or not member.question.table:
            wording = self.wording_of(member)
            self._wordings.setdefault((wording.template, member.columns), (wording, member))

    def wording_of(self, member: Member) -> Wording:
        return Wording.of(member.text, self.cases[member], has_table=takes_table(self.function))

    def gather(self, members: Sequence[Member], *, all_belong: bool = False) -> None:
        """An example belongs if it has a case's wording, or if its own program does what the function does.

        A right answer alone is not enough: the median of 1, 2 and 3 is also their mean.
        """
        for member in members:
            if self._is_open(member) and not self._read(member):
                matches = (self.match(member, each) for each in member.solutions)
                if (arguments := next((each for each in matches if each is not None), None)) is not None:
                    self.accept(member, arguments)
                elif all_belong:
                    self._search(member)
        for member in filter(self._is_open, members):
            if not self._read(member) and not member.solutions and self._like(member):
                self._search(member, may_join=False)

    def match(self, member: Member, solution: Solution) -> Arguments | None:
        """Our arguments for the example, if its own function does the same as ours."""
        parameters, given = signature(self.function).parameters, solution.arguments
        if len(parameters) != len(given) or takes_table(self.function) != takes_table(solution.function):
            return None
        tried = permutations(given) if len(given) <= _MOST_REORDERED else [given]
        orders = [dict(zip(order, parameters, strict=True)) for order in tried]
        calls = [{ours: given[own] for own, ours in names.items()} for names in orders]
        fitting = [at for at, each in enumerate(calls) if not signature(self.function).problem(each)]
        # The order of the text comes first and alone, or a slow function would run out of time on the rest.
        for batch in (fitting[:1], fitting[1:]):
            for at, result in zip(batch, self._run(member, [calls[at] for at in batch]), strict=True):
                if member.is_answered_by(result) and self._acts_as(
                    Witness(solution.function, orders[at]), member, calls[at]
                ):
                    return calls[at]
        return None

    def _acts_as(self, witness: Witness, member: Member, arguments: Arguments) -> bool:
        table = member.question.table
        probes = probing.ordinary_probes(self.function, arguments, table)
        probes += probing.with_new_rows(self.function, arguments, table)
        # A puzzle may have no solution on made-up values, but it has one on a case's.
        if not table:
            probes += [Probe(each, None) for each in islice(self.cases.values(), 1)]
        return probing.behave_alike(self.function, witness, probes, self.runner)

    def _is_open(self, member: Member) -> bool:
        return member not in self.cases and member not in self.wrong

    def _read(self, member: Member) -> bool:
        """Whether it has a case's wording, and so is now a case or wrong."""
        for wording, case in list(self._wordings.values()):
            if (
                case.columns == member.columns
                and (found := wording.read(member.text, member.values)) is not None
            ):
                (result,) = self._run(member, [arguments := wording.arguments(found)])
                headers = [each.question.table and each.question.table.columns for each in (case, member)]
                if member.is_answered_by(result):
                    self.accept(member, arguments)
                elif any(each.is_ambiguous for each in found.values()) or (
                    result is None and len({*headers}) > 1
                ):
                    continue
                else:
                    self._fail(member, arguments)
                return True
        return False

    def _search(self, member: Member, *, may_join: bool = True) -> None:
        calls = bindings(self.function, member)
        if like := self._like(member):  # Or a swap of two values could hide a mistake.
            order = self._order(like, self.cases[like])
            calls = [each for each in calls if self._order(member, each) == order] or calls
        right = [
            each
            for each, result in zip(calls, self._run(member, calls), strict=True)
            if member.is_answered_by(result)
        ]
        if not right:
            self._fail(member, calls[0] if calls else None)
        elif may_join:
            parameters = signature(self.function).parameters.values()
            implied = [each.name for each in parameters if each.choices or each.type == "bool"]
            # Of choices that give the same answer, the question's own are meant.
            spelt = [each for each in right if all(member.spells(each.get(name)) for name in implied)]
            right = spelt or right
            # Two ways to the answer that part on other values leave it open where the arguments stand.
            nearby = [probing.nudged(each, 1, keep_texts=True) for each in right]
            readings = {repr([[each.get(name) for name in implied], _texts(each)]) for each in right}
            if len(readings) == 1 and len(set(map(member.answer_from, self._run(member, nearby)))) == 1:
                self.accept(member, right[0])

    def _fail(self, member: Member, arguments: Arguments | None) -> None:
        if arguments is None:
            self.wrong[member] = "it found no arguments that its parameters allow"
            return
        result = self.runner.call(self.function, arguments, member.question.table)
        answer = one_line(result.error or member.answer_from(result.value) or "nothing", 200)
        self.wrong[member] = f"it gave {answer}, not {one_line(member.answers[0], 60)}"

    def _like(self, member: Member) -> Member | None:
        """A case from which it differs only in a word or two, in which the cases differ too."""
        size = len(member.shape), member.kinds
        shapes = {each.shape: each for each in self.cases if (len(each.shape), each.kinds) == size}
        for one, other in combinations(shapes, 2):
            varying = {at for at, word in enumerate(one) if word != other[at]}
            if (
                len(varying) <= 2
                and {at for at, word in enumerate(one) if word != member.shape[at]} <= varying
            ):
                return shapes[one]
        return None

    def _order(self, member: Member, arguments: Arguments) -> list[str]:
        wording = Wording.of(member.text, arguments, has_table=takes_table(self.function))
        return [name for name, _ in wording.slots]

    def _run(self, member: Member, calls: Sequence[Arguments]) -> list[Any]:
        return self.runner.each(self.function, calls, member.question.table)

    def _case_probes(self) -> list[Probe]:
        return [Probe(arguments, member.question.table) for member, arguments in self.cases.items()]

    # The verdict.

    @property
    def mistake(self) -> str | None:
        """Programs can agree on a wrong answer, so a quarter of such answers may be missed. No label may."""
        counted = [each for each in self.wrong if each.label != "agreed"]
        wrong = counted or (list(self.wrong) if len(self.wrong) * 3 > len(self.cases) else [])
        if not wrong:
            return None
        text = f"{self.wrong[wrong[0]]}, for {one_line(wrong[0].text, 200)!r}"
        is_outvoted = counted and len(self.cases) >= SMALLEST_FAMILY * len(self.wrong)
        return text + f". It is right on {len(self.cases)} other examples, so check that label" * bool(
            is_outvoted
        )

    def fault(self) -> str | None:
        """Why the examples do not verify the function, if they do not."""
        checks = [member.check(arguments) for member, arguments in self.cases.items()]
        if self.mistake:
            return self.mistake
        if not rules_out_luck([each.check({}) for each in self.cases if each not in self.seen]):
            return "it is right on too few examples that it did not see to rule out luck"
        if len({member.answers[0] for member in self.cases}) == 1:
            return "all its examples have one answer, which a constant would give"
        for name in () if takes_table(self.function) else next(iter(self.cases)).cells(checks[0].arguments):
            if all(each.arguments.get(name) == checks[0].arguments[name] for each in checks):
                return f"{name} is the same in every example, and so may be no cell"
        for one, other in combinations(checks[0].arguments, 2):
            if all(each.arguments.get(one) == each.arguments.get(other) for each in checks):
                return f"no example tells {one} from {other}"
        cases = self._case_probes()[:_PROBED_CASES]
        if self.origin != "added" and probing.loses_symmetry(self.function, cases, self.runner):
            return "it treats high and low values alike only at the lengths that its examples have"
        return flaw(self.function, checks, self.runner)

    def witness(self) -> Witness | None:
        """A function from another example's program that is right on every case too."""
        probes = self._case_probes()
        for member, arguments in self.cases.items():
            by_value = {repr(value): name for name, value in arguments.items()}
            for each in (
                member.solutions if member not in self.seen and len(by_value) == len(arguments) else ()
            ):
                if sorted(map(repr, each.arguments.values())) == sorted(by_value):
                    found = Witness(
                        each.function, {own: by_value[repr(value)] for own, value in each.arguments.items()}
                    )
                    if all(map(Member.is_answered_by, self.cases, found.answers(probes, self.runner))):
                        return found
        return None

    def probe(self, witness: Witness | None) -> tuple[dict[str, list[str]], list[tuple[Member, Probe, str]]]:
        """The forms that each parameter is shown to take, and the probes in dispute, with our answer."""
        passed: dict[tuple[str, str], bool] = defaultdict(lambda: True)
        disputes: list[tuple[Member, Probe, str]] = []
        for member, arguments in islice(self.cases.items(), _PROBED_CASES):
            table = member.question.table
            ordinary = probing.ordinary_probes(self.function, arguments, table) if witness else []
            probes = [*probing.edge_probes(self.function, arguments, table), *ordinary]
            ours = probing.answers(self.function, probes, self.runner)
            theirs = witness.answers(probes, self.runner) if witness else ours
            for at, probe in enumerate(probes):
                verdict = probing.same(ours[at], theirs[at])
                if verdict is False and at >= len(probes) - len(ordinary):
                    disputes.append((member, probe, str(ours[at])))
                elif probe.shows:
                    is_second = at and probe.shows[1] == "decimal" and probes[at - 1].shows == probe.shows
                    passed[probe.shows] &= bool(verdict) and (
                        not is_second or probing.is_smooth(*ours[at - 1 : at + 1])
                    )
        forms: dict[str, list[str]] = {name: [] for name, _ in passed}
        for (name, form), holds in passed.items():
            forms[name] += [form] * holds
        return forms, disputes

    @property
    def decimals(self) -> int | None:
        """What the labels are rounded to, if they are."""
        ours = [each.answer_from(self._run(each, [arguments])[0]) for each, arguments in self.cases.items()]
        golds = [each.answers[0] for each in self.cases]
        if self.origin == "added" or not any(map(rounded_to, map(str, ours), golds)):
            return None
        return min(max(len(gold.rstrip("%").partition(".")[2]) for gold in golds), 20)

    @property
    def families(self) -> list[Family]:
        """One for each kind of table."""
        groups: dict[object, list[Member]] = defaultdict(list)
        for member in self.cases:
            groups[member.columns if takes_table(self.function) else ()].append(member)
        tree, families = parse_code(self.function.source), []
        for kinds, members in groups.items():
            tables = [each.question.table for each in members if kinds and each.question.table]
            arguments = [self.cases[each] for each in members]
            columns = expected_columns(tables, arguments, literals(tree)) if tables and tree else []
            families.append(Family(example=members[0].text, example_arguments=arguments[0], columns=columns))
        return families


def _texts(arguments: Arguments) -> list[str]:
    return sorted(each for each in arguments.values() if isinstance(each, str))
