"""What the property tests share."""

import copy

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

seeded = settings(derandomize=True, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck))

ODD_TEXT = [
    "",
    " ",
    "\n",
    "\x00",
    "\ud83d",
    "\u0663",
    "\xb2",
    "\u0130",
    "9" * 5000,
    "-1",
    "1e999",
    "nan",
    "../x",
]
ODD_VALUES = [
    *ODD_TEXT,
    None,
    True,
    0,
    -1,
    7,
    0.5,
    10**400,
    1e308,
    -1e308,
    5e-324,
    float("nan"),
    float("inf"),
]
json_values = st.recursive(
    st.sampled_from(ODD_VALUES),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(ODD_TEXT), inner, max_size=2),
    max_leaves=3,
)
_DROP = object()


def texts(*pieces, most=12):
    """Runs of the pieces that a parser looks for, with odd ones among them."""
    piece = st.sampled_from(pieces) | st.sampled_from([*pieces, *ODD_TEXT])
    return st.lists(piece, max_size=most).map("".join)


def edits_of(document):
    """The document with one or two of its parts, at any depth, replaced or dropped."""
    edit = st.tuples(
        st.sampled_from(list(_paths(document))), st.sampled_from([_DROP, *ODD_VALUES]) | json_values
    )
    return st.lists(edit, min_size=1, max_size=2).map(lambda edits: _edited(document, edits))


def _paths(value, path=()):
    keys = value if isinstance(value, dict) else range(min(len(value), 2)) if isinstance(value, list) else ()
    for key in keys:
        yield (*path, key)
        yield from _paths(value[key], (*path, key))


def _edited(document, edits):
    document = copy.deepcopy(document)
    for (*path, last), value in edits:
        try:
            parent = document
            for key in path:
                parent = parent[key]
            if value is _DROP:
                del parent[last]
            else:
                parent[last] = copy.deepcopy(value)
        except (LookupError, TypeError):
            continue  # An earlier edit took that part away.
    return document
