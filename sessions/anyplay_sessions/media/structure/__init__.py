"""The byte layout of each media format: where joined files meet, and which bytes are needed to show or play one.

A module's `recordings` cuts a file into the files that were joined to make it. Its `cleaned` gives the pieces of a copy
that holds only what is on an allow-list. Coded pixels and samples are never touched, which no remuxer promises.
"""
