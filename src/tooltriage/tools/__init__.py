"""Help from outside the model."""
