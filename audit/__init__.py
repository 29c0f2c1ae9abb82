"""playaudit turns "my agent learned to play" into a claim that a stranger can check."""

__version__ = "0.1.0"
