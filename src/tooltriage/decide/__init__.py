"""Confidence signals, the policy, and the recursion that applies it."""
