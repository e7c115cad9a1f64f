"""Models as files: formats that other tools read, and an archive that Arbormix reads back."""
