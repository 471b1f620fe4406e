"""`make check-install`: install the wheel and the git URL in clean environments, and use them elsewhere."""

import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PACKAGE = "src/tooltriage"
WHERE_IT_IS = """
import importlib.util, tooltriage
assert not importlib.util.find_spec("torch"), "The core brought torch."
print(tooltriage.__path__[0])
"""


def output(*command, folder=ROOT):
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def uv(*arguments):
    output(sys.executable, "-m", "uv", "--quiet", *arguments)


def check(python, source, files, folder):
    folder.mkdir()
    programs = folder / "venv" / "bin"
    uv("venv", "--no-python-downloads", "--python", python, folder / "venv")
    uv("pip", "install", "--python", programs / "python", source)
    installed = Path(output(programs / "python", "-I", "-c", WHERE_IT_IS, folder=folder))
    assert installed.is_relative_to(folder), f"It was imported from {installed}."
    missing = [file for file in files if not (installed / Path(file).relative_to(PACKAGE)).is_file()]
    assert f"{PACKAGE}/py.typed" in files and not missing, f"Not installed: {missing or 'py.typed'}"
    output(programs / "tooltriage", "--help", folder=folder)
    output(programs / "python", "-I", Path(__file__).resolve().with_name("tour.py"), folder=folder)
    print(f"{folder.name}: {len(files)} files installed; works on {output(programs / 'python', '-V')}")


def main(python):
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        tracked = [file for file in output("git", "ls-files", PACKAGE).splitlines() if (ROOT / file).exists()]
        uv("build", "--out-dir", scratch)  # From the source distribution, which checks that too.
        check(python, next(scratch.glob("*.whl")), tracked, scratch / "wheel")
        commit = output("git", "rev-parse", "HEAD")
        committed = output("git", "ls-tree", "-r", "--name-only", commit, PACKAGE).splitlines()
        check(python, f"tooltriage @ git+{ROOT.as_uri()}@{commit}", committed, scratch / "git")


if __name__ == "__main__":
    main(sys.argv[1])
