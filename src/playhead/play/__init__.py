"""Playing a schedule to a target: on time, in order, and with nothing lost."""
