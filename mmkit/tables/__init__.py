"""A user's table, however it was saved or passed in; team names."""
