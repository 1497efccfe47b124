"""One module for each way in which users' tables and captions are laid out in a file."""
