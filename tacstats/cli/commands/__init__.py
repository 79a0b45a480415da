"""One module for each command, holding the function of the same name."""
