"""`tooltriage rejudge`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from tooltriage.cli.model_options import JudgeOptions, with_options
from tooltriage.cli.options import Concurrency
from tooltriage.cli.output import JsonFlag, plain, print_json, progress_bar, stdout
from tooltriage.cli.tree import describe_usage
from tooltriage.evaluation.rejudging import Rejudging
from tooltriage.grading import Judge


@with_options(JudgeOptions)
def rejudge(
    outcomes: Annotated[Path, typer.Argument(help="A shadow log, or other outcomes scored by agreement.")],
    options: JudgeOptions,
    output: Annotated[Path, typer.Option("--output", "-o", help="The new file to write.")],
    concurrency: Concurrency = 8,
    json: JsonFlag = False,
) -> None:
    """Judge the stored answers again, and write the outcomes with their new scores."""
    rejudging = Rejudging(outcomes, output)
    judge = Judge(options.load_judge() or options.load_model())
    with progress_bar("Judging", len(rejudging.pairs)) as advance:
        done = rejudging.run(judge, concurrency, advance)
    if json:
        print_json({"output": str(output), "judge": judge.model.name, **asdict(done)})
        return
    stdout.print(
        plain(
            f"Wrote {done.n:,} outcomes to {output}. {judge.model.name} changed {done.changed:,} of "
            f"{done.judged:,} scores.\nJudging: {describe_usage(done.judging)}"
        )
    )
