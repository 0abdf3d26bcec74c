"""Finding changes in the stored history, and the work and issues that follow from them."""
