"""A LlamaIndex retriever, which is called only when the model needs it."""

from llama_index.core import MockEmbedding, VectorStoreIndex
from llama_index.core.schema import TextNode

from tooltriage import Router, load_model

nodes = [TextNode(text="The Skerry ferry leaves from pier 4.", metadata={"file_name": "ferries.md"})]
# Put your own index here.
index = VectorStoreIndex(nodes, embed_model=MockEmbedding(8))

router = Router(load_model("openai:gpt-4.1-mini"), retriever=index.as_retriever())
result = router.ask("Which pier does the Skerry ferry leave from today?")
print(f"{result.route}: {result.answer}", [source.id for source in result.sources])
