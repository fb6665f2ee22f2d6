"""What passes between a coordinator and its sites."""

from runs.privacy import silence_flower

silence_flower()
