"""The files in a folder and below."""

import os
import warnings
from collections.abc import Iterator
from pathlib import Path

_HIDDEN = (".", "~$")  # Word keeps a ~$ file beside an open document.


def visible_files(root: Path) -> Iterator[Path]:
    """Links to folders are followed last, so that each folder is read once, under its own name if it can."""
    seen: set[Path] = set()
    tops = [root]
    for top in tops:
        for name, subfolders, files in os.walk(top, onerror=_tell_unreadable):
            folder = Path(name)
            if (real := folder.resolve()) in seen:
                subfolders.clear()
                continue
            seen.add(real)
            subfolders[:] = sorted(each for each in subfolders if not each.startswith("."))
            yield from (folder / each for each in files if not each.startswith(_HIDDEN))
            for link in filter(os.path.islink, map(folder.joinpath, subfolders)):
                if link.resolve() in (*root.resolve().parents, *real.parents):
                    warnings.warn(f"Skipped {link}: it links to a folder above itself.", stacklevel=2)
                else:
                    tops.append(link)


def _tell_unreadable(error: OSError) -> None:
    warnings.warn(f"Skipped {error.filename}: {error.strerror}.", stacklevel=2)
