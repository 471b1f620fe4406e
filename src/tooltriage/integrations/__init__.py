"""Other programs and frameworks. Each module needs its own extra, so nothing is imported here."""
