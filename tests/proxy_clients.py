"""One ordinary agent for each API, on its official SDK. Each keeps its own conversation."""

import anthropic
import openai

SEARCH, MIXED, HOSTED = ["web_search"], ["web_search", "send_email"], "hosted"
EMPTY = {"type": "object", "properties": {}, "additionalProperties": False}
CITY = EMPTY | {"properties": {"city": {"type": "string"}}, "required": ["city"]}


class Agent:
    def __init__(self, proxy, tools=SEARCH, *, stream=False, key="sk-client", **fields):
        self.client, self.stream = self.connect(proxy, key), stream
        self.fields = {"model": "m", "tools": [self.tool(name) for name in tools], **fields}
        self.history, self.called, self.tokens, self.last = [], [], 0, None

    @staticmethod
    def connect(proxy, key):
        return openai.OpenAI(base_url=proxy.url, api_key=key, max_retries=0, http_client=proxy.http)

    def ask(self, text):
        self.history.append({"role": "user", "content": text})
        while (answer := self.step()) is None:
            pass
        return answer

    def send(self, endpoint, final, **fields):
        if not self.stream:
            self.last = endpoint.create(**self.fields | fields)
            return self.last
        with endpoint.stream(**self.fields | fields) as events:
            self.last = getattr(events, final)()
        return self.last


class Chat(Agent):
    sdk, name, path = openai, "chat", "/v1/chat/completions"

    @staticmethod
    def tool(name):
        return {"type": "function", "function": {"name": name, "strict": True, "parameters": EMPTY}}

    def step(self):
        usage = {"stream_options": {"include_usage": True}} if self.stream else {}
        reply = self.send(
            self.client.chat.completions, "get_final_completion", messages=self.history, **usage
        )
        message, self.tokens = reply.choices[0].message, self.tokens + reply.usage.total_tokens
        self.history.append(message)
        for call in message.tool_calls or ():
            self.called.append(call.function.name)
            self.history.append({"role": "tool", "tool_call_id": call.id, "content": "ok"})
        return None if message.tool_calls else message.content


class Responses(Agent):
    """It leaves the history to the server, unless `store` is false."""

    sdk, name, path = openai, "responses", "/v1/responses"

    @staticmethod
    def tool(name):
        function = {"type": "function", "name": name, "strict": True, "parameters": EMPTY}
        return {"type": "web_search"} if name == HOSTED else function

    def step(self):
        is_stored = self.fields.get("store", True)
        is_chained = self.last and is_stored and "conversation" not in self.fields
        previous = {"previous_response_id": self.last.id} if is_chained else {}
        reply = self.send(self.client.responses, "get_final_response", input=self.history, **previous)
        self.tokens += reply.usage.total_tokens
        self.history = [] if is_stored else [*self.history, *reply.output]
        calls = [item for item in reply.output if item.type == "function_call"]
        for call in calls:
            self.called.append(call.name)
            self.history.append({"type": "function_call_output", "call_id": call.call_id, "output": "ok"})
        return None if calls else reply.output_text


class Messages(Agent):
    sdk, name, path = anthropic, "messages", "/v1/messages"

    @staticmethod
    def connect(proxy, key):
        url = proxy.url.removesuffix("/v1")
        return anthropic.Anthropic(base_url=url, api_key=key, max_retries=0, http_client=proxy.http)

    @staticmethod
    def tool(name):
        hosted = {"type": "web_search_20250305", "name": "web_search"}
        return hosted if name == HOSTED else {"name": name, "input_schema": EMPTY}

    def step(self):
        reply = self.send(self.client.messages, "get_final_message", messages=self.history, max_tokens=2000)
        self.tokens += reply.usage.input_tokens + reply.usage.output_tokens
        self.history.append({"role": "assistant", "content": reply.content})
        if calls := [block for block in reply.content if block.type == "tool_use"]:
            self.called += [call.name for call in calls]
            results = [{"type": "tool_result", "tool_use_id": call.id, "content": "ok"} for call in calls]
            self.history.append({"role": "user", "content": results})
        return None if calls else reply.content[-1].text


AGENTS = (Chat, Responses, Messages)
STRUCTURED = {
    Chat: {"response_format": {"type": "json_schema", "json_schema": {"name": "c", "schema": CITY}}},
    Responses: {"text": {"format": {"type": "json_schema", "name": "c", "schema": CITY}}},
    Messages: {"output_config": {"format": {"type": "json_schema", "schema": CITY}}},
}
THINKING = {
    Responses: {"reasoning": {"effort": "low"}},
    Messages: {"thinking": {"type": "enabled", "budget_tokens": 1024}},
}
