"""What every command shares: the run folder, progress, random streams and error exits."""

from runs.startup import guard_start_up

guard_start_up()
