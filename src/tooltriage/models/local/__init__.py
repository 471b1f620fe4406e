"""A transformers model in this process. Importing this package loads torch."""

from tooltriage.models.local.model import LocalModel

__all__ = ["LocalModel"]
