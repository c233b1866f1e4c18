"""Read agents' transcripts: their lines, the links between their records, and who owns them."""
