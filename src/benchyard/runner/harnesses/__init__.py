"""The ways of getting results: a user's command, or a folder of executables."""
