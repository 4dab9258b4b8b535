"""How large a task and its inputs may be. docs/tasks.md states the same figures."""

TASK_BYTES = 8_000_000
TABLE_BYTES = 200_000_000
# The next four count an alias or an included file each time it is used.
VALUES = 500_000
CHARACTERS = 32_000_000
STEPS = 50_000
STEP_DEPTH = 30
YAML_DEPTH = 80
VARIABLE_CHARACTERS = 1_000_000
VARIABLE_DEPTH = 30
TIMEOUT_SECONDS = 3_600
WAIT_SECONDS = 86_400
