"""Chat templates of several kinds, on the small model's tokenizer."""

import pytest
from real_server import MODEL
from transformers import AutoTokenizer

from tooltriage.models import Message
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
