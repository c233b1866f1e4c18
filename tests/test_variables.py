import pytest

from healthd.variables import MCP, NPM, SHELL, expand


@pytest.mark.parametrize(
    ("syntax", "text", "expected", "missing"),
    [
        (MCP, "${A} ${env:A} $A", "1 1 $A", set()),
        (MCP, "${B:-two} ${EMPTY:-two} ${EMPTY}.", "two two .", set()),
        (MCP, "${B}", "${B}", {"B"}),
        (NPM, "${A}${B?}${C}", "1${C}", {"C"}),
        (SHELL, "$A/${A}/${A:-two}", "1/1/1", set()),
        (SHELL, "${B:-two}", "${B:-two}", {"B"}),
    ],
)
def test_each_syntax_expands_as_its_program_does(syntax, text, expected, missing):
    noted = set()
    assert expand(text, {"A": "1", "EMPTY": ""}, syntax, noted) == expected
    assert noted == missing
