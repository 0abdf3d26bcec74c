"""The ways of getting results: a user's command, a folder of executables, plain commands, sizes."""
