import subprocess
import sys
from importlib import resources
from pathlib import Path


def test_the_core_commands_need_no_extra_and_no_checkout_as_their_folder(tmp_path):
    command = [sys.executable, Path(__file__).with_name("tour.py"), "--hide-other-packages"]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert finished.stdout == "The tour passed.\n", finished.stderr


def test_the_package_says_that_it_is_typed():
    assert resources.files("tooltriage").joinpath("py.typed").is_file()
