"""What every protocol is built from: the interface that it fills in, and the bases of its readers and writers."""
