"""The public verbs: check the options, read the input, call the core, build the frame."""
