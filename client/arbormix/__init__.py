"""Learn a probability model of a very wide table, then ask it questions."""
