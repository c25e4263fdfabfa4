"""One module for each suite. Each has `cases(folder)`."""
