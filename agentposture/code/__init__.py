"""What a command or a script does, in any language: where its data goes, what it may do, and what it loads."""
