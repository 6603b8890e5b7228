"""One client request from start to end, with no I/O: bytes and time go in, and commands come out."""
