"""From a model's name to a backend."""

from typing import Any

from tooltriage.core.errors import InputError, MissingExtraError
from tooltriage.models.huggingface import has_local_extra
from tooltriage.models.protocol import Model

DEFAULT_MODEL = "hf:HuggingFaceTB/SmolLM3-3B"


def load_model(name: str = DEFAULT_MODEL, *, cache: bool = True, **options: Any) -> Model:
    """Load `hf:NAME_OR_FOLDER` in this process, or connect to `openai:NAME` or `anthropic:NAME`.

    `options` go to the backend. With `cache`, replies are kept on disk and replayed.
    """
    from tooltriage.models.cache import CachedModel

    kind, _, rest = name.partition(":")
    model: Model
    if kind == "hf" and rest:
        if not has_local_extra():
            raise MissingExtraError("A local model", "local")
        from tooltriage.models.local import LocalModel

        model = LocalModel(rest, **options)
    elif kind == "openai" and rest:
        from tooltriage.models.openai import OpenAIModel

        model = OpenAIModel(rest, **options)
    elif kind == "anthropic" and rest:
        from tooltriage.models.anthropic import AnthropicModel

        model = AnthropicModel(rest, **options)
    else:
        raise InputError(f"Unknown model {name!r}. Write hf:NAME_OR_FOLDER, openai:NAME or anthropic:NAME.")
    return CachedModel(model) if cache else model
