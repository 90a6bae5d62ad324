"""Final results kept over time, the agents they belong to, and the coaching report."""
