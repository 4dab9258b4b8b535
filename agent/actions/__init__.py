"""One file for each verb that acts on a page: how it prepares, acts and is verified.

A file's name is its verb, and its `ACTION` is a subclass of `_base.PageAction`. `agent/verbs.py` collects them.
"""
