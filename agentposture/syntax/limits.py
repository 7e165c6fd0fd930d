"""How much input is read. Each limit is far above any real configuration, and is named when it is reached."""

NESTING = 100
KEY = 1_000  # characters; every declaration below a key repeats it in its name
VALUES = 200_000  # in one file
BLOCK_LINES = 10_000  # of one YAML block that are placed exactly; the rest point at the block
ALIAS_VALUES = 10_000  # that the YAML aliases of one file expand to
DECLARATIONS = 20_000  # in one file
FILES = 20_000  # agent files in one repository, with those reached through links
TOTAL_BYTES = 50_000_000  # of those files together
TOTAL_VALUES = 1_000_000
TOTAL_DECLARATIONS = 30_000
SCRIPTS = 100  # followed from one declaration
BEHIND = 1_000  # other files that are read for one declaration, such as a skill's scripts
BEHIND_BYTES = 50_000_000  # of all those together
TOTAL_WORDS = 200_000  # in all commands and shell scripts
# Processor time for parsing those. Malformed code takes up to 8 s a megabyte, so words alone would allow 100 s.
TOTAL_SECONDS = 10
READING_FACTOR = 6  # following their data is slower than parsing, and may take this many times as long
PASSAGES = 200_000  # of instructions, that hold a word such as `secret` or are hidden, and so are judged
PLACES = 50_000  # at which one rule finds something
LISTED_PATHS = 300_000  # listed again because a link or a pattern in some config leads to their folder
