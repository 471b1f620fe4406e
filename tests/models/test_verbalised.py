import pytest
from scripts import scripted

from tooltriage import Router
from tooltriage.models import Completion


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        ("He was the 16th president, for 4 years.\nConfidence: 85", 0.85),
        ("He served 4 years. **Confidence**: 85%", 0.85),
        ("He served 4 years.\nConfidence: high", None),
        (Completion("He was president for well over 100 days, and before that he", finish="length"), None),
    ],
)
def test_a_number_in_what_the_model_recalls_is_not_its_score(reply, score):
    router = Router(scripted(draft="Lincoln", verbalised=reply), confidence="verbalised")
    assert router.decide("Who freed the slaves?").confidence == score
