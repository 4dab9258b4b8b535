"""One file for each verb that steers the run, where `agent/actions/` has those that act on the page.

A file's name is its verb, and its `VERB` is a `ControlVerb`. `engine/verbs.py` collects them. A resumed run takes
these steps again, and skips only the actions inside them that are done.
"""
