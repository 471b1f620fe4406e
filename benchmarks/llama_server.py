"""llama.cpp's server on loopback, and Q8_0 files for it. Its packages come without a converter.

python -m benchmarks.llama_server HuggingFaceTB/SmolLM3-3B SmolLM3-3B-Q8_0.gguf
"""

import contextlib
import json
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx2

# By architecture. Other families split words in other ways, and need llama.cpp's own converter.
PRE_TOKENIZERS = {"llama": "smollm", "smollm3": "llama-bpe"}


def convert(name, target):
    """A SmolLM2 or SmolLM3 checkpoint as Q8_0: every matrix in 8 bits, and the norms in fp32."""
    import gguf
    from huggingface_hub import snapshot_download
    from safetensors import safe_open

    folder = Path(snapshot_download(name, allow_patterns=["*.json", "*.jinja", "model*.safetensors"]))
    config = json.loads((folder / "config.json").read_text())
    kind, layers = config["model_type"], config["num_hidden_layers"]
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    file = gguf.GGUFWriter(target, kind)
    file.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    file.add_block_count(layers)
    file.add_context_length(config["max_position_embeddings"])
    file.add_embedding_length(config["hidden_size"])
    file.add_feed_forward_length(config["intermediate_size"])
    file.add_head_count(heads["q_proj"])
    file.add_head_count_kv(heads["k_proj"])
    file.add_rope_freq_base(config["rope_theta"])
    file.add_layer_norm_rms_eps(config["rms_norm_eps"])

    tokenizer = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
    tokens = {at: (text, gguf.TokenType.NORMAL) for text, at in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        sort = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = added["content"], sort
    texts, sorts = zip(*(tokens[at] for at in range(config["vocab_size"])), strict=True)
    file.add_tokenizer_model("gpt2")
    file.add_tokenizer_pre(PRE_TOKENIZERS[kind])
    file.add_token_list(texts)
    file.add_token_types(sorts)
    vocabulary = gguf.SpecialVocab(folder, load_merges=True)
    vocabulary.add_special_token["bos"] = False
    vocabulary.add_to_gguf(file, quiet=True)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
    for shard in sorted(folder.glob("model*.safetensors")):
        with safe_open(shard, "pt") as tensors:
            for key in tensors.keys():  # noqa: SIM118
                weights = tensors.get_tensor(key).float().numpy()
                if count := heads.get(key.split(".")[-2]):
                    # llama.cpp rotates neighbours, and transformers the two halves of a head.
                    halves = weights.reshape(count, 2, -1, weights.shape[1])
                    weights = halves.swapaxes(1, 2).reshape(weights.shape)
                form = gguf.GGMLQuantizationType["Q8_0" if weights.ndim == 2 else "F32"]
                file.add_tensor(
                    names.get_name(key, [".weight"]), gguf.quantize(weights, form), raw_dtype=form
                )
    file.write_header_to_file()
    file.write_kv_data_to_file()
    file.write_tensors_to_file()
    file.close()


@contextlib.contextmanager
def serving(path, *options):
    """The base URL of a `llama-server`, which must be on the PATH."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = ["llama-server", "-m", path, "--host", "127.0.0.1", "--port", port, "--offline", *options]
    with (
        tempfile.TemporaryFile("w+", errors="replace") as log,
        subprocess.Popen(list(map(str, command)), stdout=log, stderr=log) as server,
    ):
        try:
            if not becomes_healthy(server, f"http://127.0.0.1:{port}/health"):
                log.seek(0)
                raise RuntimeError(f"llama-server did not start:\n{log.read()}")
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def becomes_healthy(server, url, seconds=300):
    deadline = time.monotonic() + seconds
    with httpx2.Client(trust_env=False) as client:
        while server.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(httpx2.TransportError):
                if client.get(url).is_success:
                    return True
            time.sleep(0.2)
    return False


if __name__ == "__main__":
    convert(*sys.argv[1:])
