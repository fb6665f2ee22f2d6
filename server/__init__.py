"""What runs at the coordinator: rounds, the search loop, engines, the ServerApp and the commands."""

from runs.privacy import silence_flower

silence_flower()
