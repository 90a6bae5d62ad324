"""A site's ratings table: reading it, checking its audio, and splitting it by participant."""
