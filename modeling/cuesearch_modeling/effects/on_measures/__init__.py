"""Effects on measures of what people did, such as the number of cues opened: the command `measures`.

The person is the unit, so an effect is estimated in two stages. The part of a contrast that varies within
people reduces each person's trials to one score. The part that varies between people is a t-test of those
scores.
"""
