"""A user's table, however it was saved or passed in: its file, header, cells and team names."""
