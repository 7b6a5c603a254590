"""`python -m scoreband`."""

import sys

from scoreband.cli import main

sys.exit(main())
