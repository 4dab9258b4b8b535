"""Steps that direct the run, and do not act on the page themselves."""
