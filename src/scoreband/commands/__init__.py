"""A file for each command. Each imports the numerical libraries only when it is called."""
