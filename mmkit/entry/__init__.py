"""Write entries and gambles, keep what they were made from, list them and make them again."""
