"""Feed parsing: retailers' files to typed rows, with no database access.

`readers` turn a file into raw cells, `detection` finds the format and the header row, and a module of `formats`
converts each row with the cell parsers in `fields`.
"""
