"""Python that the model writes."""
