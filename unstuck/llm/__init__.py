"""Everything that uses a language model: `do` steps, the critic, skills, and the last recovery strategy."""
