"""What the words on a page mean: risk, similarity and vetoes."""
