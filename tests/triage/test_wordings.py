"""Kinds of fault in many wordings. These lines were written from memory of each tool, not captured."""

import pytest

from healthd.triage.classify import classify
from tests.support.triage_scoring import labels

_FROM_SERVICES = {
    ("structural", "credentials"): """
smtplib.SMTPAuthenticationError: (535, b'5.7.8 Go away')
smtp error: 534 5.7.9 Application-specific password needed
FTPError: 530 Nope
curl: (67) Login denied
imaplib.IMAP4.error: b'[AUTHENTICATIONFAILED] Nope'
ldap_bind: Invalid credentials (49)
ORA-01017: invalid username/password; logon denied
Login failed for user 'sa'.
MongoServerError: bad auth : Authentication failed.
Error: All configured authentication methods failed
com.jcraft.jsch.JSchException: Auth fail
nats: Authorization Violation
Connection error: Connection Refused: not authorised.
ACCESS_REFUSED - Login was refused using authentication mechanism PLAIN
google.auth.exceptions.RefreshError: ('invalid_client: no')
Error: The specified token is not valid.
""",
    ("structural", "permission"): """
ftplib.error_perm: 550 Permission denied.
smtp error: 554 5.7.1 Relay access denied
ldap_add: Insufficient access (50)
ORA-01031: insufficient privileges
MongoServerError: not authorized on shop to execute command
rpc error: code = PermissionDenied desc = no
kafka.errors.TopicAuthorizationFailedError: orders
remote: You are not allowed to push code to this project.
Error: upload failed, code: AuthorizationPermissionMismatch
""",
    ("transient", None): """
smtplib.SMTPDataError: (451, b'4.3.0 Local problem')
smtp error: 450 4.2.0 Greylisted
ftplib.error_temp: 425 Can't open data connection.
ldap_sasl_bind(SIMPLE): Can't contact LDAP server (-1)
kafka.errors.NoBrokersAvailable: NoBrokersAvailable
ProvisionedThroughputExceededException: slow
(error) CLUSTERDOWN The cluster is down
Error: P1001: Can't reach database server at db:5432
Error: no healthy upstream
Error: HTTP 503 from https://mail.example/smtp
""",
    ("structural", None): """
smtp error: 550 5.1.1 User unknown
smtplib.SMTPDataError: (503, b'Bad sequence of commands')
ftplib.error_perm: 502 Command not implemented.
ORA-00942: table or view does not exist
S3Error: S3 operation failed; code: BucketNotEmpty
""",
}


@pytest.mark.parametrize(("nature", "escalate"), _FROM_SERVICES)
def test_what_services_say(nature, escalate):
    found = {line: labels(line) for line in _FROM_SERVICES[nature, escalate].strip().splitlines()}
    assert found == dict.fromkeys(found, ("EXTERNAL_ERROR", nature, escalate))


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("just build", "sh: 1: protoc: not found\nerror: Recipe `build` failed on line 2 with exit code 127"),
        ("task gen", '"buf": executable file not found in $PATH\ntask: Failed to run task "gen": exit status 127'),
        ("scons", "sh: 1: protoc: not found\nscons: *** [a.o] Error 127"),
        ("poe docs", "Poe => sphinx-build . out\nsh: 1: sphinx-build: not found"),
    ],
)
def test_a_program_missing_under_a_task_runner(command, output):
    found = classify(output, command)
    assert (found.category, found.rule.name) == ("BUILD_ERROR", "dependency-missing")


_ESCALATIONS = {
    "permission": """
error: unable to open output: AccessDenied
could not open file: errno=13
{"level":"error","error":"permission denied","path":"/a"}
ValueError: cannot load config: [Errno 13] Permission denied: '/a'
error: you cannot perform this operation unless you are root.
Error: no write access to /a
Error: download failed: 403
lib.Fault: <Response [403]>
Error: token lacks the required scope repo
warning: cannot read a.py: Permission denied (os error 13)⏎error: no files checked
""",
    "credentials": """
Error: got 401 from the server
lib.errors.InvalidApiKey: x
lib.errors.NoAPIKeyError: x
Error: Missing apiKey
Error: run `acme login` first
KeyError: 'STRIPE_KEY'
TypeError: Client.__init__() missing 1 required keyword-only argument: 'api_key'
RuntimeError: to sign a link, a secret is needed
""",
    None: """
Error: missing token ';' at 3:4
KeyError: 'SORT_KEY'
Error: missing key 'name'
Error: failed at row 403
ValueError: 401
Error: pad_token is not set
Error: page token is invalid
ValueError: buffer source array is not writable
RuntimeError: Missing required setting: password_reset_url
warning: cache: Permission denied, continuing without it⏎error: unknown option --x
frob: invalid option -- 'z'⏎Usage: frob [-u]⏎  -u   run as root
""",
}


@pytest.mark.parametrize("escalate", _ESCALATIONS)
def test_what_is_escalated_and_what_only_looks_like_it(escalate):
    lines = _ESCALATIONS[escalate].strip().splitlines()
    assert {line: classify(line.replace("⏎", "\n")).escalate for line in lines} == dict.fromkeys(lines, escalate)


@pytest.mark.parametrize(
    ("command", "output", "category"),
    [
        ("acmelint .", "3 things to look at", "BUILD_ERROR"),
        ("acme a.c", "acme: bad nesting", "BUILD_ERROR"),
        ("acme .", "a.py:1: do not catch 'access denied'", "BUILD_ERROR"),
        ("acme .", "a.ts:3:1 Type 'string' is not assignable to type 'number'.", "TYPE_ERROR"),
        ("acme", "FAIL login\nconnection refused\n4 tests", "TEST_FAILURE"),
        ("acmelint --x", "error: unknown option --x\nUsage: acmelint FILE", "TOOL_FAILURE"),
    ],
)
def test_a_program_that_no_rule_names(command, output, category):
    found = classify(output, command)
    assert (found.category, found.nature, found.escalate) == (category, "structural", None)
