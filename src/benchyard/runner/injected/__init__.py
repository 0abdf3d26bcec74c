"""Files that are copied beside a work tree, and run inside the user's own programs.

They import nothing of benchyard's, and the Python ones run on any Python from 3.7.
"""
