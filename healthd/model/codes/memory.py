"""Findings about memory servers."""

from healthd.model import Code, Severity

UNREACHABLE = Code(
    "memory.unreachable",
    Severity.WARNING,
    "A memory server does not start, does not answer, or fails a real read.",
    "The agent will work without its memories. New ones will be lost, unless they go through healthd.",
    "Start the server, or correct its entry.",
)
UNSUPPORTED = Code(
    "memory.unsupported",
    Severity.UNKNOWN,
    "A memory server answers, but not as its entry says, or has no tool that healthd can use.",
    "It may work well for the agent, but healthd cannot tell whether it does.",
    "Correct its entry. For a plain HTTP API, give it `probe` and `add` under [memory.servers].",
)
BACKLOG = Code(
    "memory.backlog",
    Severity.WARNING,
    "Writes wait in the queue for their memory server.",
    "They are safe on disk, but the server does not have them yet.",
    "`healthd memory sync` delivers them, and so does the daemon.",
)
QUEUE_FULL = Code(
    "memory.queue_full",
    Severity.CRITICAL,
    "A memory queue takes no more writes: it is at its limit, or a newer healthd wrote it.",
    "New writes are refused, and so are not remembered.",
    "Bring the server back, or raise `max_queued` and `max_queue_mib` under [memory].",
)
HELD = Code(
    "memory.held",
    Severity.WARNING,
    "Queued writes were set aside: the server refused them or did not confirm them, or their target had changed.",
    "The agent believes that they were saved, but the server does not have them.",
    "See `healthd memory queue list`, then `healthd memory queue retry ID` or `healthd memory queue drop ID`.",
)
FLAGGED = Code(
    "memory.flagged",
    Severity.INFO,
    "Writes were sent, but may be stored twice, or got a reply that does not confirm them.",
    "A search may show them twice, or not at all.",
    "See `healthd memory queue list`. `healthd memory queue drop ID` clears the flag.",
)
EMPTIED = Code(
    "memory.empty",
    Severity.WARNING,
    "A memory server answers, but is empty, though entries are known to have been written.",
    "The agent will find no memories, and will assume that there were none.",
    "`healthd memory rebuild` shows what can be brought back. If you emptied it yourself, add `--forget`.",
)
UNTRUSTED = Code(
    "memory.untrusted",
    Severity.UNKNOWN,
    "A memory server was not checked, because the workspace is not trusted with its command or address.",
    "An outage would go unnoticed, and healthd delivers nothing to it.",
    "Run `healthd trust` to see what would run, and allow it.",
)
UNCHECKED = Code(
    "memory.unchecked",
    Severity.UNKNOWN,
    "A memory server could not be checked, because healthd's own environment lacks something that it needs.",
    "It may work well for the agent.",
    "Give healthd the PATH and variables that the agent has. For the service, run `healthd service install` again.",
)
BAD_PROFILE = Code(
    "memory.bad_profile",
    Severity.WARNING,
    "One of the user's own memory profiles is invalid, and is left out.",
    "healthd may mistake that server's failures for successes.",
    "Correct {path}.",
)
