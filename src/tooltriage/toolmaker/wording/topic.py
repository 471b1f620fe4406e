"""What a family's questions are about, for telling a rewording from a look-alike."""

from collections import Counter
from collections.abc import Sequence

from pydantic import BaseModel

from tooltriage.toolmaker.wording.reading import Reading


class Topic(BaseModel):
    cues: list[str]
    """Those in every example."""
    optional_cues: list[str]
    stems: list[str]
    """Of the words in nearly every example."""
    optional_stems: list[str]
    """Of the other words in two examples or more."""
    novelty: int
    """The most words that one example has to itself. A new question may be as unusual as that."""

    def overlap(self, reading: Reading) -> float:
        """The share of the topic that a question has, or 0 if it lacks one of the cues."""
        if not reading.cues.issuperset(self.cues):
            return 0
        return len(reading.stems.intersection(self.stems)) / len(self.stems) if self.stems else 1


def learn_topic(readings: Sequence[Reading]) -> Topic:
    cues = [set(reading.cues) for reading in readings]
    counts = Counter(stem for reading in readings for stem in reading.stems)
    stems = {stem for stem, count in counts.items() if count >= 0.8 * len(readings)}
    return Topic(
        cues=sorted(set.intersection(*cues)),
        optional_cues=sorted(set.union(*cues) - set.intersection(*cues)),
        stems=sorted(stems),
        optional_stems=sorted(stem for stem, count in counts.items() if count > 1 and stem not in stems),
        novelty=max(sum(counts[stem] == 1 for stem in reading.stems) for reading in readings),
    )


def accounts_for(topics: Sequence[Topic], reading: Reading, known: frozenset[str]) -> bool:
    """Whether the question holds nothing that these topics leave unexplained. `known` are further stems."""
    cues = {cue for topic in topics for cue in (*topic.cues, *topic.optional_cues)}
    new = reading.stems.difference(known, *([*topic.stems, *topic.optional_stems] for topic in topics))
    # One of the topic's words gone and a new one in its place is how a look-alike reads.
    swapped = new and any(topic.overlap(reading) < 1 for topic in topics)
    return reading.cues <= cues and not swapped and len(new) <= max(topic.novelty for topic in topics)
