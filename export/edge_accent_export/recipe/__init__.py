"""Rebuilds the bundled model from the open corpora. See docs/recipe.md."""
