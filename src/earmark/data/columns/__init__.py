"""What a table's columns mean: their names, and the ids, times, channels and texts in them."""
