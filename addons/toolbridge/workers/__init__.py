"""Processes that do slow work, such as reading a PDF, so that it never stalls the streams of other requests."""
