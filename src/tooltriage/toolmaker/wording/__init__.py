"""How questions are worded: their values, their patterns and their families. No model is involved."""
