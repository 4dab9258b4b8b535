"""What is normal for one job, learned from its passed runs."""
