import csv
import io

import pytest

from tooltriage.toolmaker.saving import to_csv


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("=1+1", "'=1+1"),
        ("\t@SUM(A1)", "'\t@SUM(A1)"),
        ("a;=1+1", "a;'=1+1"),
        ("\x1b[2J\0=1", "\ufffd[2J\ufffd=1"),
        ('x = "1", -2\ny', 'x = "1", -2\ny'),
    ],
)
def test_text_stays_text_in_a_spreadsheet(text, written):
    assert list(csv.reader(io.StringIO(to_csv(["a", "b"], [[text, -1]]))))[1] == [written, "-1"]
