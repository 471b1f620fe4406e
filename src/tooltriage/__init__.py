"""Call tools only when the model needs them."""
