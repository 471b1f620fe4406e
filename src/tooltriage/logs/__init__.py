"""An agent's logs: files to records, records to entries, entries to turns, and what the turns show."""
