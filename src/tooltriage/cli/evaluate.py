"""`tooltriage eval`."""

from tooltriage.cli.cluster_options import ClusterOptions, with_cluster_flags
from tooltriage.cli.options import (
    Concurrency,
    FirstRows,
    MetricName,
    QuestionFile,
    RouterOptions,
    with_router_options,
)
from tooltriage.cli.output import JsonFlag, plain, print_json, progress_bar, stderr, stdout
from tooltriage.cli.reading import with_question_flags
from tooltriage.cli.tree import describe_usage
from tooltriage.core.concurrency import run_sync
from tooltriage.core.usage import Usage
from tooltriage.evaluation import live
from tooltriage.readers.options import ReadOptions
from tooltriage.readers.questions import read_questions


@with_cluster_flags
@with_question_flags
@with_router_options
def evaluate(
    data: QuestionFile,
    options: RouterOptions,
    reading: ReadOptions,
    cluster: ClusterOptions,
    metric: MetricName = "auto",
    limit: FirstRows = None,
    concurrency: Concurrency = 8,
    json: JsonFlag = False,
) -> None:
    """Run the router on a question file, and grade its answers."""
    examples = read_questions(data, reading)[:limit]
    live.check_gradable(examples, metric)
    router = cluster.place(options)
    with progress_bar("Answering", len(examples)) as advance:
        evaluation = run_sync(
            live.evaluate(router, examples, metric=metric, concurrency=concurrency, advance=advance)
        )
    if failed := [row for row in evaluation.questions if row.error]:
        stderr.print(
            plain(f"{len(failed)} question(s) failed and scored 0. {failed[0].id}: {failed[0].error}"),
            soft_wrap=True,
        )
    summary = evaluation.to_dict()
    if json:
        print_json(summary)
        return
    usage = Usage(**summary["usage"])
    routes = ", ".join(f"{route} {count:,}" for route, count in summary["routes"].items())
    stdout.print(
        f"Accuracy {summary['accuracy']:.3f} on {summary['n']:,} questions "
        f"(exact match {summary['exact_match']:.3f}, F1 {summary['f1']:.3f}), "
        f"at {usage.tool_calls / summary['n']:.2f} tool calls a question\n"
        f"Routes: {routes}; unsure {summary['unsure']:,}\n"
        f"Total: {describe_usage(usage)}"
    )
    if (judging := Usage(**summary["judging"])).model_calls:
        stdout.print(f"Judging: {describe_usage(judging)}")
    for note, count in summary["notes"].items():
        stdout.print(plain(f"{count:,} noted: {note}", "yellow"))
