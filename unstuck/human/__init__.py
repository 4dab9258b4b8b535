"""Everything that involves a person: questions, take-over and lessons."""
