"""From a file to a matrix, and its people, sites, splits and score rule."""

import runs  # noqa: F401  (it guards a command's start-up)
