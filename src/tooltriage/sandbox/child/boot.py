"""The script that a sandbox process starts from: `boot.py ROLE CONFIGURATION`."""

import importlib
import json
import os
import sys
import types


def main() -> None:
    role, configuration = sys.argv[1:]
    del sys.argv[1:]
    search_path, settings = json.loads(configuration)
    # Appended, so that a user's own random.py cannot replace the standard one.
    sys.path += [entry for entry in search_path if entry not in sys.path]
    # Loading the folder under another name skips the package's __init__ files and all that they import.
    package = sys.modules["_sandbox"] = types.ModuleType("_sandbox")
    package.__path__ = [os.path.dirname(os.path.dirname(__file__))]  # noqa: PTH120
    importlib.import_module("_sandbox.child.roles").start(role, settings)


if __name__ == "__main__":
    main()
