"""What writes the generated parts of the docs. `python -m scripts.generate` runs it."""
