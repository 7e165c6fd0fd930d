"""What each stage hands to the rules: plain records of what it saw."""
