"""Send the notice on standard input through Apprise, and print what went wrong. No URL is ever printed."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from tenacity import Retrying, retry_if_result, stop_after_attempt, wait_exponential

_TRIES = 3


def _send(job: dict[str, Any], number: int) -> str:
    import apprise

    kinds = {"critical": apprise.NotifyType.FAILURE, "warning": apprise.NotifyType.WARNING}
    target = apprise.Apprise(asset=apprise.AppriseAsset(app_id="healthd", app_desc="healthd"))
    if not target.add(job["urls"][number]):
        return f"Apprise does not understand URL {number + 1} of notify.urls."
    retrying = Retrying(
        retry=retry_if_result(lambda sent: not sent),
        stop=stop_after_attempt(_TRIES),
        wait=wait_exponential(),
        retry_error_callback=lambda _: False,
    )
    kind = kinds.get(job["severity"], apprise.NotifyType.SUCCESS)
    sent = retrying(target.notify, job["body"], job["title"], notify_type=kind, body_format=apprise.NotifyFormat.TEXT)
    return "" if sent else f"URL {number + 1} of notify.urls did not take it, in {_TRIES} tries."


def main() -> None:
    job = json.load(sys.stdin)
    try:
        import apprise
    except ImportError:
        print("notify.urls needs Apprise. Install healthd with its `notify` extra.")
        return
    # Apprise loads its services on first use, which is best done by one thread.
    apprise.Apprise().add(job["urls"])
    with ThreadPoolExecutor() as pool:
        print(*pool.map(lambda number: _send(job, number), range(len(job["urls"]))))


if __name__ == "__main__":
    main()
