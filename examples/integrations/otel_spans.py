"""Print the OpenTelemetry spans of one question."""

import sys

from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

from tooltriage import Router, load_model

provider = TracerProvider()
exporter = ConsoleSpanExporter(
    out=sys.stdout, formatter=lambda span: f"{span.name} {dict(span.attributes)}\n"
)
provider.add_span_processor(SimpleSpanProcessor(exporter))
trace.set_tracer_provider(provider)

Router(load_model("openai:gpt-4.1-mini")).ask("What is the capital of France?")
