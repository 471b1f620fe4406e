"""Time and memory."""

from benchmarks.store import results
from benchmarks.tables.markdown import interval, table


def fast_path():
    found = results("fast_path")
    seconds, positions = found["seconds_a_question"], found["positions_compared"]
    gain = f"**{found['speed_up']:.0f} times faster**"
    return table(
        ["Measure", "Result"],
        [
            [
                "Seconds a question",
                f"{seconds['fast']:.1f} against {seconds['plain']:.1f}: {gain}",
            ],
            [
                f"Same top token as fp32, at the {positions} distinct positions that fp32 generated",
                interval(found["top_1_agreement"], strong=True),
            ],
            ["KL divergence from fp32 there, in nats", f"{found['kl_divergence']['value']:.3f}"],
        ],
    )


def startup():
    found = results("startup")
    runs = [found["first_run"], found["later_run"]]
    phases = {
        "import_tooltriage": "Import tooltriage",
        "import_torch_and_transformers": "Import torch and transformers",
        "load_model": "Load the model",
        "prefill": "Read prompts",
        "decode": "Write replies",
    }
    lines = [[label, *(f"{run['seconds'][phase]:.1f} s" for run in runs)] for phase, label in phases.items()]
    own = [
        "Share of answering spent outside the model",
        *(f"{run['share_outside_the_model']:.2%}" for run in runs),
    ]
    return table(["Step", "First run", "Later run"], [*lines, own])


def size():
    corpus, tables = results("retrieval_scale"), results("table_scale")
    lines = [
        [
            f"{int(count):,} passages of {corpus['words_in_a_passage']} words",
            f"{case['indexing_cpu_seconds']:.1f}",
            f"{case['added_peak_mb']:,} more",
        ]
        for count, case in corpus["passages"].items()
    ]
    lines += [
        [
            f"`{case['kind']}` of {case['rows']:,} rows by {tables['columns']} columns",
            f"{case['read_cpu_seconds']:.1f}",
            f"{case['read_peak_mb']:,}",
        ]
        for case in tables["cases"]
    ]
    return table(["Input", "Seconds to index or read", "Peak MB"], lines)
