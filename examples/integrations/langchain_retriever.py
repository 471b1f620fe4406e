"""A LangChain retriever, which is called only when the model needs it."""

from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.vectorstores import InMemoryVectorStore

from tooltriage import Router, load_model

store = InMemoryVectorStore(DeterministicFakeEmbedding(size=8))  # Put your own store here.
store.add_texts(["The Skerry ferry leaves from pier 4."], [{"source": "ferries.md"}])

router = Router(load_model("openai:gpt-4.1-mini"), retriever=store.as_retriever())
result = router.ask("Which pier does the Skerry ferry leave from today?")
print(f"{result.route}: {result.answer}", [source.id for source in result.sources])
