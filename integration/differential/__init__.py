"""Sends the same seeded random commands to mayfly and to a real Redis, and compares what follows.

To cover a new command, add its syntax to a file in `families/`; each file there is found by itself.
MAYFLY_SEED picks another seed and MAYFLY_ROUNDS a longer run.
"""
