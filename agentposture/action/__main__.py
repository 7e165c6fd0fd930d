import sys

from agentposture.action import steps
from agentposture.cli.guard import guarded

STEPS = {"prepare": steps.prepare, "attempt": steps.attempt, "audit": steps.audit, "conclude": steps.conclude}

sys.exit(guarded(STEPS[sys.argv[1]]))
