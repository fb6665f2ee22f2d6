"""What every command shares: the run folder, progress, random streams and error exits."""
