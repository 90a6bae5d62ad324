"""Tables that people keep in spreadsheets: ratings, and which agent is in which recording."""
