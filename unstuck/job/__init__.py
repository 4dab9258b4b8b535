"""A job is one task with one set of variables. This package validates, assembles and runs it."""
