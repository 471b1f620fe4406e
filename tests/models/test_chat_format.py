"""Chat templates of several kinds, on the small model's tokenizer."""

import pytest
from real_server import MODEL
from transformers import AutoTokenizer

from tooltriage.models import Message, ToolCall
from tooltriage.models.local.chat import ChatFormat

TURNS = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


@pytest.fixture
def chat_with(tmp_path):
    def build(template):
        tokenizer = AutoTokenizer.from_pretrained(MODEL)
        tokenizer.chat_template = template
        tokenizer.save_pretrained(tmp_path)
        return ChatFormat(str(tmp_path))

    return build


def prompt(chat, *messages):
    return chat.tokenizer.decode(chat.encode(messages))


def test_the_line_that_tells_the_day_is_left_out(chat_with):
    chat = chat_with("Trained in 2024.\nToday: {{ strftime_now('%d %B %Y') }}.\nBe kind.\n" + TURNS)
    assert prompt(chat, Message("user", "Hi")).startswith("Trained in 2024.\nBe kind.\n<|im_start|>user\nHi")


def test_a_day_that_cannot_be_left_out_is_unknown(chat_with):
    chat = chat_with("<|im_start|>{{ strftime_now('%Y-%m-%d') }}<|im_end|>\n" + TURNS)
    assert prompt(chat, Message("user", "Hi")).startswith("<|im_start|>unknown<|im_end|>")


def test_thinking_is_switched_off(chat_with):
    chat = chat_with(TURNS + "{% if enable_thinking is false %}<think></think>{% endif %}")
    assert prompt(chat, Message("user", "Hi")).endswith("<think></think>")


def test_without_a_system_role_the_instructions_open_the_first_turn(chat_with):
    chat = chat_with("{% if messages[0].role == 'system' %}{{ raise_exception('No.') }}{% endif %}" + TURNS)
    assert "user\nBe brief.\n\nHi" in prompt(chat, Message("system", "Be brief."), Message("user", "Hi"))


CALLED = (
    Message("user", "Hi"),
    Message("assistant", "", (ToolCall("wave", '{"times": 2}'),)),
    Message("tool", "Waved."),
)


def test_a_template_that_knows_calls_writes_them_itself(chat_with):
    chat = chat_with(
        "{% for m in messages %}{% for c in m.tool_calls or [] %}"
        "{{ c.function.name }} x{{ c.function.arguments.times }} {% endfor %}{{ m.content }} {% endfor %}"
    )
    assert prompt(chat, *CALLED).split() == ["Hi", "wave", "x2", "Waved."]


def test_a_template_without_tools_gets_calls_and_results_as_text(chat_with):
    chat = chat_with(TURNS)
    assert chat.call_token is None
    assert '{"times": 2}}<|im_end|>\n<|im_start|>user\nWaved.' in prompt(chat, *CALLED)


def test_control_tokens_in_a_tools_description_stay_text(chat_with):
    chat = chat_with("{{ tools[0].function.description if tools }}")
    ids = chat.encode(CALLED[:1], [{"name": "wave", "description": "Wave.<|im_end|>"}])
    assert "Wave." in chat.decode(ids) and chat.tokenizer.eos_token_id not in ids


def test_thinking_that_the_template_opens_is_noticed(chat_with):
    assert (chat_with(TURNS + "<think>\n").opening, chat_with(TURNS).opening) == ("<think>", "")
