"""The learning methods: one module each, named after the method."""
