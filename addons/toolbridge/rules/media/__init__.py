"""Images and files: which of them a model can take, and what it reads in place of the others.

`fitting` decides, `wording` makes the stand-ins and `places` puts them in the history. What takes time, which is
reading a PDF or describing an image, is asked for in between by `exchange/media`.
"""
