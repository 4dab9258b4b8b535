"""One task with one set of variables: checks it, wires up its run, and closes its record."""
