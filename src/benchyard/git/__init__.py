"""The git wrapper. It only ever reads the user's checkout; all writing is in scratch folders."""
