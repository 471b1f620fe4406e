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


def llama_cpp():
    found = results("llama_cpp")
    labels = {"prefill": "Reading a prompt", "one_row": "Writing one row", "eight_rows": "Writing eight rows"}
    lines = []
    for name, label in labels.items():
        ours, theirs = (found["tokens_a_second"][name][each] for each in ("ours", "llama_cpp"))
        lines.append([f"{label}, tokens a second", f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}"])
    asked = found["seconds_of_each_question"]
    ours, theirs = (sum(each[name] for each in asked) / len(asked) for name in ("ours", "llama_cpp"))
    label = f"A routed question, seconds (mean of {len(asked)})"
    lines.append([label, f"{ours:.1f}", f"{theirs:.1f}", f"**{theirs / ours:.2f}**"])
    vectors = [each for each in found["build"]["features"] if each.startswith(("SSE", "AVX", "NEON", "AMX"))]
    rival = f"llama.cpp, Q8_0, built for {vectors[-1] if vectors else 'any CPU'}"
    return table(["Measure", "Ours, int8", rival, "Our speed over its"], lines)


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


def join():
    def times(case, run):
        ours, theirs = (case[name][f"{run}_cpu_seconds"] for name in ("ours", "pandas"))
        return f"{ours:.2f} / {theirs:.2f} = **{ours / theirs:.1f}**"

    lines = [
        [
            f"{case['rows']:,}",
            times(case, "first"),
            times(case, "later"),
            f"{case['ours']['peak_mb']:,} / {case['pandas']['peak_mb']:,}",
        ]
        for case in results("join_scale")["cases"]
    ]
    return table(["Rows", "First question, ours / pandas", "A later one", "Peak MB"], lines)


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
