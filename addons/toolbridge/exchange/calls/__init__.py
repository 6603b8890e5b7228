"""All that an exchange waits for, as steps that read like blocking code.

`upstream` asks models and engines, `pages` asks web servers, and `jobs` has the driver do other slow work.
`in_flight` numbers them all, and sees that each one is ended.
"""
