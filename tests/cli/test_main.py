import os
import subprocess
import sys


def test_letters_that_the_terminal_lacks_are_escaped(run_json, tmp_path):
    run_json("index", "-", "--home", tmp_path, stdin='{"id": "1", "title": "Sjögren gout"}')
    run_json("train", "--home", tmp_path, "--workers", 1)
    done = subprocess.run(
        [sys.executable, "-m", "expander", "search", "gout", "--home", tmp_path],
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        capture_output=True,
        check=True,
    )
    assert rb"Sj\xf6gren" in done.stdout
