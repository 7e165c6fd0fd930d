"""What the `mcp` stage saw of each server."""
