"""The Toolbox: a folder of verified Python functions."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from tooltriage.core.concurrency import run_sync
from tooltriage.core.errors import InputError, one_line
from tooltriage.core.table import given_data
from tooltriage.models.embeddings.protocol import Embedder
from tooltriage.models.protocol import Model
from tooltriage.sandbox import Sandbox
from tooltriage.toolmaker import export
from tooltriage.toolmaker.accounts import ToolboxReport, account
from tooltriage.toolmaker.making import intake
from tooltriage.toolmaker.making.examples import Examples, read_members
from tooltriage.toolmaker.making.intake import MakeReport, Review
from tooltriage.toolmaker.making.workshop import FamilyReport, Workshop
from tooltriage.toolmaker.shelf import Shelf
from tooltriage.toolmaker.signature import signature
from tooltriage.toolmaker.tables import table_problem
from tooltriage.tools.record import ToolError


class Toolbox:
    """Functions that a model wrote, or the user. The folder is created when the first one is.

    With `learn`, a router that uses the toolbox also makes tools from the questions that it answers.
    `embedder` shortlists tools for a question. By default it is a multilingual one, if that can run here.
    """

    def __init__(
        self,
        path: str | Path,
        *,
        learn: bool = False,
        sandbox: Sandbox | None = None,
        embedder: str | Embedder | None = "auto",
    ) -> None:
        self.path = Path(path).expanduser()
        self.learn = learn
        self._shelf = Shelf(self.path, sandbox, embedder)

    @property
    def names(self) -> list[str]:
        """Those of the tools in use: neither quarantined nor archived."""
        return [tool.name for tool in self._shelf.active]

    def make(
        self,
        examples: Examples,
        model: Model,
        *,
        maker: Model | None = None,
        review: Review | None = None,
        progress: Callable[[FamilyReport], None] = lambda _: None,
    ) -> MakeReport:
        """Group the examples into families, and make a verified tool for each where that can be done.

        `model` is the one that will use the tools, and `maker` may be a stronger one that writes them.
        Where answers are missing, `review` is shown a tool's result and returns the right answer, or None.
        """
        for each in (model, maker or model):
            if not hasattr(each, "generate"):
                raise InputError(
                    f"make takes a model, such as load_model(name) returns, not {type(each).__name__}."
                )
        members = read_members(examples)
        self._shelf.folder.prepare()  # A folder that cannot be written should show before any spending.
        return run_sync(intake.make(members, Workshop(self._shelf, model, maker or model, progress), review))

    def add(
        self,
        source_file: str | Path,
        examples: Examples,
        *,
        progress: Callable[[FamilyReport], None] = lambda _: None,
    ) -> MakeReport:
        """Verify the typed functions in a Python file on labelled examples, and keep those that pass.

        It takes no model. An example's `family` names its function, where the answers leave that open.
        """
        members = read_members(examples)
        return intake.add(Path(source_file).expanduser(), members, Workshop(self._shelf, progress=progress))

    def call(
        self, name: str, /, *values: Any, table: Any = None, tables: Any = None, **arguments: Any
    ) -> Any:
        """Run a tool in the sandbox. Raises InputError for input that does not fit, else ToolError."""
        tool = self._shelf.trusted(name)
        declared = signature(tool.function)
        wanted = declared.parameters
        named = dict(zip(wanted, values, strict=False)) | arguments
        repeated = len(named) != len(values) + len(arguments)
        required = {each.name for each in wanted.values() if each.is_required}
        if repeated or not required <= named.keys() <= wanted.keys():
            raise InputError(f"The tool {name} takes {', '.join(wanted) or 'no arguments'}.")
        checked = given_data(table, tables)
        problems = [table_problem(family.columns, checked, named) for family in tool.record.families]
        if problem := declared.problem(named):
            raise InputError(f"The tool {name} cannot be used: {problem}.")
        if all(problems):
            raise InputError(f"The tool {name} cannot be used: {problems[0]}.")
        result = self._shelf.runner.cached_call(tool.function, named, checked)
        if not result.ok:
            raise ToolError(f"The tool {name} failed: {one_line(str(result.error))}")
        return result.value

    def verify(self, name: str | None = None) -> dict[str, str | None]:
        """Run one tool or all on their cases. Gives each one's fault, or None.

        Passing accepts an edit and lifts a quarantine, and failing imposes one.
        """
        return {each: self._shelf.verify(each) for each in ([name] if name else self._shelf.folder.names())}

    def remove(self, name: str) -> None:
        """Move a tool to the archive."""
        self._shelf.move(name, to_archive=True)

    def restore(self, name: str) -> None:
        self._shelf.move(name, to_archive=False)

    def trim(self, min_uses: int | None = None) -> list[str]:
        """Archive rarely used tools, but none that a user has added or reviewed. Gives their names."""
        return self._shelf.trim(self._shelf.folder.tools(), min_uses)

    def export(self, package: str | Path) -> list[str]:
        """Write the tools in use as a package. What imports it runs them outside the sandbox."""
        return export.export(self._shelf, Path(package).expanduser().absolute())

    def report(self, *, archived: bool = False) -> ToolboxReport:
        return account(self._shelf, archived=archived)
