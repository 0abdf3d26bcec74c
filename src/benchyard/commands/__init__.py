"""One module for each command, and nothing else: typed options in, a typed outcome out.

A command's module has `Options` and `execute(options, session)`. Its docstring is its help, and
`OUTPUTS` describes what it sets as an action. What commands share is in `benchyard.flows`.
"""
