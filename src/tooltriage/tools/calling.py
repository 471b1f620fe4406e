"""The calls made for one question, round by round."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from tooltriage.core.concurrency import call as in_thread
from tooltriage.core.concurrency import gather
from tooltriage.core.errors import NO_ANSWER
from tooltriage.core.question import Question
from tooltriage.models.context import Context
from tooltriage.tools.calls import Call, as_text
from tooltriage.tools.planning import Planner
from tooltriage.tools.record import Tool
from tooltriage.tools.responding import Step, excerpt, results_block
from tooltriage.tools.running import Ran, Runner
from tooltriage.tools.schemas import argument_problems


@dataclass
class Calling:
    question: Question
    context: Context
    runner: Runner
    result_characters: int
    steps: list[Step] = field(default_factory=list)
    _started: list[tuple[Call, asyncio.Task[Ran]]] = field(default_factory=list)
    _one_action_at_a_time: asyncio.Lock = field(default_factory=asyncio.Lock)
    _an_action_failed: bool = False
    _left_undone: list[str] = field(default_factory=list)

    @property
    def acted(self) -> bool:
        return any(step.ran.ok and step.ran.call.tool.may_act for step in self.steps)

    @property
    def tried_to_act(self) -> bool:
        return any(_may_have_acted(step.ran) for step in self.steps)

    @property
    def problems(self) -> list[str]:
        """Failures that no later round made up for. Nothing makes up for an action."""
        last_success = max((step.round for step in self.steps if step.ran.ok), default=0)
        failures = [
            step.ran.problem
            for step in self.steps
            if not step.ran.ok and (step.round >= last_success or _may_have_acted(step.ran))
        ]
        return list(dict.fromkeys(failures + self._left_undone))

    async def go(self, planner: Planner, tools: Sequence[Tool], rounds: int) -> None:
        """Until the model makes no new call, or a call meets a refusal or a limit."""
        for round_ in range(rounds):
            # Tools that have acted stay listed, or a small model would reach for whichever one is left.
            usable = [each for each in tools if not self._is_withdrawn(each)]
            if all(map(self._has_acted, usable)) or any(step.ran.status == "not run" for step in self.steps):
                return
            try:
                calls = await planner.plan(self.question, usable, self.context, results_block(self.steps))
            except NO_ANSWER as error:
                if not self.steps:
                    raise
                self.context.note(str(error))
                self._left_undone.append("a further call could not be made")
                return
            before = len(self._started)
            await self._run_all([each for each in calls if self._may_run(each)], references=planner.one_step)
            if len(self._started) == before:
                return
            for _, task in self._started[before:]:
                await self._keep(task.result(), round_)

    def _is_withdrawn(self, tool: Tool) -> bool:
        """It is down, or has failed in a way that leaves open whether it acted."""
        failures = [step.ran for step in self.steps if step.ran.call.tool is tool and not step.ran.ok]
        return tool.kind != "acts" and any(ran.status == "down" or _may_have_acted(ran) for ran in failures)

    def _has_acted(self, tool: Tool) -> bool:
        return tool.kind == "acts" and any(step.ran.call.tool is tool for step in self.steps)

    def _may_run(self, call: Call) -> bool:
        """An action gets one round, or the model could do it again in other words."""
        if not self._has_acted(call.tool):
            return True
        if not any(
            call.repeats(started) or str(call).casefold() == str(started).casefold()
            for started, _ in self._started
        ):
            self._left_undone.append(f"{call} was not run, as a tool acts in one round only")
        return False

    async def _run_all(self, calls: Sequence[Call], *, references: bool) -> None:
        """Each call starts as soon as the results that it refers to are in."""
        tasks: list[asyncio.Task[Ran]] = []

        async def run(call: Call) -> Ran:
            problems = []
            if references and call.references:
                earlier = {number: await tasks[number - 1] for number in call.references}
                problems = [f"{ran.call.tool.name} gave no result" for ran in earlier.values() if not ran.ok]
                if not problems:
                    call = call.filled({number: ran.value for number, ran in earlier.items()})
                    problems = argument_problems(call.tool, call.arguments)
            task = next((task for started, task in self._started if started.repeats(call)), None)
            if task is None:
                task = asyncio.create_task(self._run(call, problems))
                self._started.append((call, task))
            return await task

        tasks.extend(asyncio.create_task(run(call)) for call in calls)
        await gather(tasks)

    async def _run(self, call: Call, problems: Sequence[str]) -> Ran:
        if call.tool.kind != "acts":
            return await self._run_unless(problems, call)
        async with self._one_action_at_a_time:
            # A deletion must not follow a backup that failed.
            earlier = ["an earlier action was not done"] * self._an_action_failed
            ran = await self._run_unless([*problems, *earlier], call)
            self._an_action_failed = not ran.ok
            return ran

    async def _run_unless(self, problems: Sequence[str], call: Call) -> Ran:
        if problems:
            return Ran(call, "not run", problem=f"{call.tool.name} was not run, as {problems[0]}")
        return await self.runner.run(call, self.context)

    async def _keep(self, ran: Ran, round_: int) -> None:
        name = ran.call.tool.name
        details = {"tool": name, "arguments": ran.call.arguments}
        if ran.ok:
            shown = await in_thread(excerpt, ran.value, self.question.query, self.result_characters)
            self.context.record("tool", str(ran.call), **details, output=shown, cached=ran.cached)
            if shown != as_text(ran.value):
                self.context.note(f"The result of {name} was cut to the parts that match the question.")
        else:
            shown = ran.problem
            self.context.record("tool", str(ran.call), **details, error=shown)
            if (note := f"{shown}.") not in self.context.notes:
                self.context.notes.append(note)
        self.steps.append(Step(ran, shown, round_))


def _may_have_acted(ran: Ran) -> bool:
    return ran.call.tool.kind == "acts" or (ran.call.tool.may_act and not ran.expected)
