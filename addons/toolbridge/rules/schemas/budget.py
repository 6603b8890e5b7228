"""Keeps the cost of merging a schema in proportion to its size.

Branches can share definitions, so a small schema can spell a huge one once they are written out.
"""

from toolbridge.model.errors import Code, Failure
from toolbridge.model.limits import MAX_SCHEMA_GROWTH
from toolbridge.model.tools import ToolName


class Budget:
    """What the merge of one tool's schema may still spend. A byte written and a parameter visited each cost one."""

    def __init__(self, tool: ToolName, schema_size: int) -> None:
        self._tool = tool
        self._left = MAX_SCHEMA_GROWTH * schema_size

    def spend(self, cost: int) -> None:
        self._left -= cost
        if self._left < 0:
            raise self.refusal(f"would take more than {MAX_SCHEMA_GROWTH} times the schema's size to merge")

    def refusal(self, problem: str) -> Failure:
        cause = f"this upstream needs one object at the root of a schema, and the branches of `{self._tool}` {problem}"
        return Failure(Code.malformed_request, f"{cause}. Put them under a property.")
