"""Run records on disk. A run and the pages that show it meet only here, so no viewer can hold a run up."""
