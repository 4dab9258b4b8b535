"""The cognitive cycle: perceive, locate, plan, act, verify."""
