"""From options and files to the small frozen objects that the core takes."""
