"""The local backend against plain fp32 `generate`, on a draft and 8 samples for each question.

Both take one question at a time, so batching across questions adds nothing here. Run it on a quiet machine.
"""

import asyncio
import time

import torch
from transformers import AutoModelForCausalLM

from benchmarks.support import bootstrap, parse_arguments, publish
from tooltriage.decide.prompts import PROMPTS
from tooltriage.models import Request, load_model
from tooltriage.models.loading import DEFAULT_MODEL
from tooltriage.readers.questions import read_questions

SAMPLES = 8
PROMPT = PROMPTS["draft"]


async def run_fast(model, messages):
    draft = await model.generate(Request(messages, PROMPT.max_tokens, logprobs=True))
    samples = await model.generate(Request(messages, PROMPT.max_tokens, temperature=1.0, samples=SAMPLES))
    return (draft.usage + samples.usage).completion_tokens


def run_plain(model, prompt):
    """The log-probabilities after each distinct prefix that it generated, and its number of tokens."""
    inputs = torch.tensor([prompt])
    shared = {"max_new_tokens": PROMPT.max_tokens, "return_dict_in_generate": True, "output_logits": True}
    sampling = {
        "do_sample": True,
        "top_k": 0,
        "top_p": 1.0,
        "temperature": 1.0,
        "num_return_sequences": SAMPLES,
    }
    predictions, tokens = {}, 0
    for options in ({"do_sample": False}, sampling):
        output = model.generate(inputs, attention_mask=torch.ones_like(inputs), **shared, **options)
        for row, sequence in enumerate(output.sequences.tolist()):
            for step, logits in enumerate(output.logits):
                predictions[tuple(sequence[: len(prompt) + step])] = logits[row].log_softmax(-1)
                tokens += 1
                if sequence[len(prompt) + step] == model.generation_config.eos_token_id:
                    break
    return predictions, tokens


def per_position(totals, positions):
    return totals.sum() / positions.sum()


def timed(work, *arguments):
    started = time.perf_counter()
    return work(*arguments), time.perf_counter() - started


@torch.inference_mode()
def main():
    arguments = parse_arguments(__doc__, needs_data=True, rows=8)
    examples = read_questions(arguments.data / "triviaqa" / f"{arguments.split}.jsonl")[: arguments.rows]
    fast = load_model(cache=False, device="cpu")
    plain = AutoModelForCausalLM.from_pretrained(DEFAULT_MODEL.removeprefix("hf:"), dtype=torch.float32)
    torch.manual_seed(0)
    seconds, tokens = {"fast": 0, "plain": 0}, {"fast": 0, "plain": 0}
    positions, agreements, divergences = [], [], []
    for example in examples:
        messages = PROMPT.messages(question=example.question.text)
        count, took = timed(asyncio.run, run_fast(fast, messages))
        seconds["fast"] += took
        tokens["fast"] += count
        (predictions, count), took = timed(run_plain, plain, fast._chat.encode(messages))
        seconds["plain"] += took
        tokens["plain"] += count
        expected = torch.stack(list(predictions.values()))
        found = fast._batcher.runner.next_logits(list(predictions)).log_softmax(-1)
        positions.append(len(predictions))
        agreements.append(int((found.argmax(-1) == expected.argmax(-1)).sum()))
        divergences.append(float((expected.exp() * (expected - found)).sum()))
    figures = {
        "model": fast.name,
        "precision": fast.precision,
        "questions": len(examples),
        "seconds_a_question": {name: round(total / len(examples), 2) for name, total in seconds.items()},
        "generated_tokens": tokens,
        "speed_up": round(seconds["plain"] / seconds["fast"], 1),
        "positions_compared": sum(positions),
        "top_1_agreement": bootstrap(per_position, agreements, positions),
        "kl_divergence": bootstrap(per_position, divergences, positions),
    }
    publish("fast_path", figures)


if __name__ == "__main__":
    main()
