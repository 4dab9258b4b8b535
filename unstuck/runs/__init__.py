"""Run records on disk. A run and its viewers communicate only through these files, so no viewer can block it."""
