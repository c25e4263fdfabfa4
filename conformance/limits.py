"""The implementation-defined limits that Sheaf declares. The suites size their statements from them."""

# By ISO's code for the limit, and the kind of element if it has one for each.
MAXIMUM = {
    "IL001/node": 255,
    "IL001/edge": 255,
    "IL002/node": 4000,
    "IL002/edge": 4000,
    "IL003/node": 255,
    "IL003/edge": 255,
}
MINIMUM = {
    "IL001/node": 0,
    "IL001/edge": 0,
    "IL003/node": 0,
    "IL003/edge": 0,
}
