"""A classification's labels that name no strategy, and how probable a label must be to be the verdict."""

NO_TRIALS = "no trials"  # stands in place of a verdict
UNDECIDED = "undecided"  # no label reaches the probability `DECISIVE`
NONE_OF_THESE = "none of these"  # the participant follows none of the known strategies
SWITCHED = "switched"  # the participant changed strategy once, part of the way through
MIXTURE = "mixture"  # the participant went back and forth between strategies
MIXED = "mixed"  # no one order of search, or rule for stopping, has two thirds of the trials
CANNOT_TELL = "cannot tell"  # shown in place of a result about which the data say nothing

# A label becomes the verdict only if its posterior probability is at least this.
DECISIVE = 0.9
