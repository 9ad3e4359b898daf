"""Find, join and download the data."""
