"""The work on images and files that takes time: reading a PDF, and having an image described."""
