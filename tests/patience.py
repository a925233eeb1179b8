"""The only clock that a verdict may depend on: a wait so long that it can only mean a hang."""

HANG_SECONDS = 120
