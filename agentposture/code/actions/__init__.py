"""What calls of a library do, in terms of the flow. Each language's table names these actions."""
