"""How each recovery strategy is carried out in a browser."""
