"""From rated responses to a model bundle. Start with `trainer.train`."""
