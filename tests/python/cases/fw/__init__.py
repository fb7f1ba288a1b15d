"""A framework that runs the user's functions through layers of its own."""
