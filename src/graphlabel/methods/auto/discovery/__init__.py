"""Finding, testing and naming the classes that nobody listed."""
