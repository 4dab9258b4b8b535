"""The metacognitive cycle. It reads the trace and never sees a browser."""
