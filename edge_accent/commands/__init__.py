"""One module per subcommand: its arguments, and little else."""
