"""Whether a message needs the outside world, told from its wording alone."""

from tooltriage.tools.awareness.check import outside_need
from tooltriage.tools.awareness.language import can_tell

__all__ = ["can_tell", "outside_need"]
