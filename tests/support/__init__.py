"""What the tests share. Nothing here imports toolbridge, so a fault in the product cannot hide in its own checks.

script      what a model says, in no protocol
dialects    all that the tests know of each protocol; the next five modules look it up there
wire        a script as a stream or JSON reply, in each protocol
requests    the tools, calls, results and text in a request of any protocol
replies     the text, calls, searches and ending in a reply of any protocol
contracts   what each vendor rejects in a request
grammar     what makes a reply well-formed
model       answers that depend on the tools a request declares
upstream    a server that plays scripts and records requests
bridge      a real mitmdump with the addon loaded
clients     the real Claude Code and Codex
samples     captured requests and recorded replies
isolation   the loopback-only network that all of this runs in
"""
