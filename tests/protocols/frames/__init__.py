"""Single upstream events, for the streams that no well-behaved provider would send and `wire` cannot spell."""
