"""Read-aloud mode: aligns a recording with the text that was read."""
