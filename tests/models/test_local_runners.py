"""The forward passes, on tiny random models of several architectures."""

import random

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from tooltriage.core.files import cache_dir
from tooltriage.models.local import attention, forward, int8, loading
from tooltriage.models.local.forward import PackedRunner, PlainRunner, PrefixTree
from tooltriage.models.local.loading import ByLength

PROBE = list(range(3, 40))
SIZES = {
    "vocab_size": 64,
    "hidden_size": 64,
    "num_hidden_layers": 2,
    "pad_token_id": 0,
    "initializer_range": 0.1,
}
HEADS = {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 16, "intermediate_size": 96}
ENDS = {"bos_token_id": 1, "eos_token_id": 2}
LONG_ROPE = {
    "max_position_embeddings": 64,
    "original_max_position_embeddings": 8,
    "rope_parameters": {"rope_type": "longrope", "short_factor": [1.0] * 8, "long_factor": [4.0] * 8},
}
YARN = {
    "rope_type": "yarn",
    "rope_theta": 1e4,
    "factor": 8.0,
    "original_max_position_embeddings": 8,
    "llama_4_scaling_beta": 0.5,
}
ARCHITECTURES = {
    "llama": (PackedRunner, HEADS),
    "qwen2": (PackedRunner, HEADS),
    "mistral": (PackedRunner, HEADS | {"sliding_window": 4}),
    "gemma3_text": (PackedRunner, HEADS | {"sliding_window": 4}),
    "smollm3": (PackedRunner, HEADS | ENDS | {"no_rope_layers": [1, 0]}),
    "granite": (PackedRunner, HEADS | {"attention_multiplier": 0.1, "logits_scaling": 2.0}),
    "gpt2": (PackedRunner, {"num_attention_heads": 4}),
    "phi3": (ByLength, HEADS | ENDS | LONG_ROPE),
    "ministral3": (PackedRunner, HEADS | {"rope_parameters": YARN, "max_position_embeddings": 64}),
    # A window that is only in the mask, and longer than the check at load.
    "phimoe": (PlainRunner, HEADS | {"sliding_window": 8, "num_local_experts": 2}),
    "diffllama": (PlainRunner, HEADS),
    "gemma2": (PlainRunner, HEADS),
    "lfm2": (PlainRunner, HEADS | {"layer_types": ["conv", "full_attention"]}),
    "mamba": (PlainRunner, {}),
}


def tiny(kind="llama"):
    torch.manual_seed(0)
    return AutoModelForCausalLM.from_config(
        AutoConfig.for_model(kind, **SIZES, **ARCHITECTURES[kind][1])
    ).eval()


@pytest.mark.parametrize("view", [attention.SparseView, attention.DenseView], ids=["cpu", "as on a gpu"])
@pytest.mark.parametrize("kind", ARCHITECTURES)
@torch.inference_mode()
def test_rows_that_fork_join_and_leave_get_the_logits_of_a_full_pass(kind, view, monkeypatch):
    monkeypatch.setattr(forward, "_IDLE_CELLS", 6)
    monkeypatch.setattr(attention, "_GROWTH", 2)
    monkeypatch.setattr(forward, "SparseView", view)
    runner, reference, rng = loading.best_runner(tiny(kind), PROBE), tiny(kind), random.Random(0)
    assert type(runner) is ARCHITECTURES[kind][0]
    rows = []
    for _ in range(10):
        prompt = PROBE[: rng.randint(1, 9)] + rng.choices(PROBE, k=rng.randint(0, 4))
        rows = [[*row, rng.choice(PROBE[:2])] for row in rows if rng.random() < 0.7] + [prompt] * 2
        expected = torch.stack([reference(torch.tensor([row])).logits[0, -1] for row in rows])
        torch.testing.assert_close(runner.next_logits(rows), expected, atol=1e-3, rtol=1e-3)


DEVICES = [("cpu", torch.float32, 1e-3), ("cuda", torch.float32, 1e-3), ("cuda", torch.bfloat16, 0.1)]


@pytest.mark.parametrize(("device", "dtype", "tolerance"), DEVICES)
@pytest.mark.parametrize("kind", ARCHITECTURES)
@torch.inference_mode()
def test_rows_that_grow_past_a_window_get_the_logits_of_a_full_pass(kind, device, dtype, tolerance):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    model, reference = (tiny(kind).to(device, dtype) for _ in range(2))
    runner = loading.best_runner(model, PROBE)
    assert type(runner) is ARCHITECTURES[kind][0]
    for length in range(3, 14):
        rows = [PROBE[:length], PROBE[: length + 3], (PROBE[:2] + PROBE[::-1])[: length + 20]]
        expected = torch.stack([reference(torch.tensor([row], device=device)).logits[0, -1] for row in rows])
        assert (runner.next_logits(rows) - expected).norm() < tolerance * expected.norm()


@torch.inference_mode()
def test_a_prefix_is_computed_once_for_all_samples_and_later_prompts():
    model, fed = tiny(), []
    runner = loading.best_runner(model, [1] * 8)
    model.get_input_embeddings().register_forward_hook(lambda _, inputs, __: fed.append(inputs[0].numel()))
    runner.next_logits([PROBE] * 8)
    runner.next_logits([[*PROBE, 5], [*PROBE, 5], [*PROBE, 6]])
    runner.next_logits([[*PROBE[:30], 1, 2]])
    assert fed == [len(PROBE), 2, 2]


def test_idle_cells_are_bounded_and_a_prefix_in_use_stays():
    tree = PrefixTree(idle_cells=10)
    for number in range(100):
        _, fresh = tree.place([[1, 2, 3, 100 + number, 5]])
    assert len(fresh) == 2
    assert tree.size <= 17


@torch.inference_mode()
def test_int8_survives_outlier_channels_and_keeps_rows_independent():
    torch.manual_seed(0)
    weight, bias, inputs = torch.randn(96, 128), torch.randn(96), torch.randn(40, 128)
    inputs[:, 7] *= 300
    weight[:, 7] /= 300
    layer = int8.Int8Linear(int8.round_layer(weight, bias, inputs[:20]))
    expected = inputs[20:] @ weight.T + bias
    assert (layer(inputs[20:]) - expected).norm() < 0.03 * expected.norm()
    torch.testing.assert_close(layer(torch.cat([inputs[20:21], inputs * 1000]))[:1], layer(inputs[20:21]))


@pytest.mark.parametrize("kind", ARCHITECTURES)
@pytest.mark.filterwarnings("ignore:.*runs in fp32")
def test_every_architecture_loads_and_predicts_closely(kind, tmp_path):
    tiny(kind).to(torch.bfloat16).save_pretrained(tmp_path)
    model, precision = loading.load_weights(str(tmp_path), "cpu", "auto", PROBE)
    assert precision == "int8" or kind == "mamba"
    with torch.inference_mode():
        expected = tiny(kind)(torch.tensor([PROBE])).logits[0, -1]
        assert (
            loading.best_runner(model, PROBE).next_logits([PROBE])[0] - expected
        ).norm() < 0.2 * expected.norm()


def test_a_kernel_that_gives_wrong_results_falls_back_to_fp32(tmp_path, monkeypatch):
    tiny().save_pretrained(tmp_path)
    forward = int8.Int8Linear.forward
    monkeypatch.setattr(int8.Int8Linear, "forward", lambda self, inputs: -3 * forward(self, inputs))
    with pytest.warns(UserWarning, match="runs in fp32.*differ"):
        model, precision = loading.load_weights(str(tmp_path), "cpu", "auto", PROBE)
    assert (precision, type(model.lm_head)) == ("fp32", torch.nn.Linear)


@torch.inference_mode()
def loaded_logits(folder):
    model, _ = loading.load_weights(str(folder), "cpu", "int8", PROBE)
    return model(torch.tensor([PROBE])).logits


@pytest.mark.parametrize("kind", ["llama", "qwen2", "gpt2"])
def test_a_second_load_converts_nothing_and_predicts_the_same(kind, tmp_path, monkeypatch):
    tiny(kind).to(torch.bfloat16).save_pretrained(tmp_path)
    first = loaded_logits(tmp_path)
    monkeypatch.delattr(int8, "round_layer")
    assert torch.equal(loaded_logits(tmp_path), first)


@pytest.mark.parametrize("damage", [lambda old: old[:-99], lambda old: old[:-50_000] + b"\x55" * 50_000])
def test_damaged_weights_are_converted_again(damage, tmp_path):
    tiny().save_pretrained(tmp_path)
    first = loaded_logits(tmp_path)
    (file,) = cache_dir("weights").glob("*.safetensors")
    file.write_bytes(damage(file.read_bytes()))
    assert torch.equal(loaded_logits(tmp_path), first)


def test_changed_weights_replace_the_converted_ones(tmp_path):
    tiny().save_pretrained(tmp_path)
    first = loaded_logits(tmp_path)
    tiny("qwen2").save_pretrained(tmp_path)
    assert not torch.equal(loaded_logits(tmp_path), first)
    assert len(list(cache_dir("weights").glob("*.safetensors"))) == 1


def test_a_cache_that_cannot_be_written_only_warns(tmp_path):
    tiny().save_pretrained(tmp_path)
    cache_dir("").write_text("A file is in the way.")
    with pytest.warns(UserWarning, match="Cannot keep the converted weights"):
        assert loaded_logits(tmp_path).isfinite().all()
