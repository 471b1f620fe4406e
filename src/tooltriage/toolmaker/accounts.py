"""What a toolbox cost, and what it has done since."""

from dataclasses import asdict, dataclass
from math import ceil
from statistics import fmean
from typing import Any

from tooltriage.toolmaker.records import MadeTool, Uses
from tooltriage.toolmaker.shelf import Shelf


@dataclass(frozen=True, kw_only=True)
class ToolSummary:
    name: str
    description: str
    status: str
    """active, edited, quarantined or archived."""
    verified_by: str
    """user, labels or agreement."""
    cases: int
    runs: int
    failure_rate: float | None
    seconds: float | None
    """The mean for one run."""
    tokens_to_make: int | None


@dataclass(frozen=True, kw_only=True)
class ToolboxReport:
    size: int
    """Tools that are in use."""
    reuse: int
    """Runs that really happened, and ended without an error."""
    tokens_to_make: int | None
    """On families that got no tool too."""
    break_even: int | None
    """How many questions tools must answer before making has cost fewer tokens than a program for each."""
    tools: tuple[ToolSummary, ...]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def in_words(self) -> str:
        spent = "an unknown number of" if self.tokens_to_make is None else f"{self.tokens_to_make:,}"
        paid = f", which {self.break_even:,} reuses pay back" if self.break_even else ""
        return f"Tools in use: {self.size:,}. Reuses: {self.reuse:,}. Making took {spent} tokens{paid}."

    def cells(self) -> list[list[str]]:
        """A header, and a row for each tool."""
        rows = [["Tool", "Status", "Verified by", "Runs", "Failed", "ms", "Tokens to make"]]
        for tool in self.tools:
            milliseconds = tool.seconds and tool.seconds * 1000
            figures = zip(
                (tool.runs, tool.failure_rate, milliseconds, tool.tokens_to_make),
                (",", ".0%", ".0f", ","),
                strict=True,
            )
            spelt = ["-" if figure is None else format(figure, style) for figure, style in figures]
            rows.append([tool.name, tool.status, tool.verified_by, *spelt])
        return rows


def account(shelf: Shelf, *, archived: bool = False) -> ToolboxReport:
    tools = shelf.folder.tools()
    uses = [shelf.uses(tool.name) for tool in tools]
    summaries = [_summary(tool, used) for tool, used in zip(tools, uses, strict=True)]
    if archived:
        stored = shelf.folder.tools(archived=True)
        summaries += [_summary(tool, shelf.uses(tool.name), "archived") for tool in stored]
    spent, saving = shelf.tokens_to_make, _saving_per_question(tools, uses)
    return ToolboxReport(
        size=sum(not tool.record.quarantined for tool in tools),
        reuse=sum(used.runs - used.failures for used in uses),
        tokens_to_make=spent,
        break_even=ceil(spent / saving) if spent is not None and saving >= 1 else None,
        tools=tuple(summaries),
    )


def _summary(tool: MadeTool, uses: Uses, status: str | None = None) -> ToolSummary:
    record = tool.record
    return ToolSummary(
        name=tool.name,
        description=record.description,
        status=status or ("quarantined" if record.quarantined else "edited" if tool.is_edited else "active"),
        verified_by=record.verified_by,
        cases=len(record.cases),
        runs=uses.runs,
        failure_rate=uses.failures / uses.runs if uses.runs else None,
        seconds=uses.seconds / uses.runs if uses.runs else None,
        tokens_to_make=record.tokens_to_make,
    )


def _saving_per_question(tools: list[MadeTool], uses: list[Uses]) -> float:
    """Tools count by their runs, or equally before there are any."""
    measured = [
        (tool.record.program_tokens - used.tokens / max(used.runs, 1), used.runs)
        for tool, used in zip(tools, uses, strict=True)
        if tool.record.program_tokens
    ]
    savings, runs = [saving for saving, _ in measured], [count for _, count in measured]
    return fmean(savings, runs if any(runs) else None) if savings else 0
