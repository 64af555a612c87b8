"""What the quote calculator's scripts share. Nothing in a subfolder can be run by name."""
