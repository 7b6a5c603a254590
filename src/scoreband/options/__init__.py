"""Every option, declared once: its parser, its help, and when it applies. NumPy is not loaded."""
