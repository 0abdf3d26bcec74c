"""Files that run inside the user's own programs, or start them.

They import nothing of benchyard's. Those for the user's Python run on any from 3.7.
"""
