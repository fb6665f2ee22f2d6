"""From a file to a matrix, and its people, sites, splits and score rule."""
