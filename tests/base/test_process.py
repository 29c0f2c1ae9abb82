import subprocess
import sys

import pytest

PROGRAM = """
import sys
from audit.base.process import tune_process
from audit.envs.gameboy.choice import choose_game
from audit.envs.gameboy.console import Console

{}
Console(choose_game(None, None))
print("sdl2" in sys.modules)
import sdl2
"""


@pytest.mark.parametrize(("first", "imported"), [("tune_process()", "False"), ("", "True")])
def test_pyboy_keeps_its_window_in_a_users_process_alone(first, imported):
    command = [sys.executable, "-c", PROGRAM.format(first)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.strip() == imported
