"""Commands that are interrupted late in their writing. command_failures.py says what is checked."""

import random

import pytest

from support.mishaps.command_failures import MISHAPS, interrupted_command


@pytest.mark.parametrize("name", ["pick", "pay --mark-paid", "withdraw", "new", "launchers"])
def test_a_command_that_is_killed_can_be_run_again_and_a_finished_one_outlasts_a_power_cut(name):
    with interrupted_command(name) as command:
        command.suffer("command killed", command.step_count - 5, random.Random(1))
        command.suffer(MISHAPS[-1], command.step_count, random.Random(1))
