"""The commands that analyses add. Each imports what it needs when it runs, so that --help is quick."""

import node.exams.angio.commands
import node.exams.mending_commands
import node.exams.mr.commands
import node.exams.scar_commands  # noqa: F401
from node.exams.command_parts import evaluate, train

__all__ = ["evaluate", "train"]
