"""How well a model agrees with raters, and the paper's experiments."""
