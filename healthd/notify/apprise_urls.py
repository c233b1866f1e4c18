"""Send a notice through Apprise. No URL is ever named, since URLs hold secrets."""

from concurrent.futures import ThreadPoolExecutor

from tenacity import Retrying, retry_if_result, stop_after_attempt, wait_exponential

_TRIES = 3


def send_to_all(urls: list[str], title: str, body: str, severity: str) -> str:
    """Returns what went wrong."""
    try:
        import apprise
    except ImportError:
        return "notify.urls needs Apprise. Install healthd with its `notify` extra."
    kinds = {"critical": apprise.NotifyType.FAILURE, "warning": apprise.NotifyType.WARNING}
    kind = kinds.get(severity, apprise.NotifyType.SUCCESS)

    def send(url: str, number: int) -> str:
        target = apprise.Apprise(asset=apprise.AppriseAsset(app_id="healthd", app_desc="healthd"))
        if not target.add(url):
            return f"Apprise does not understand URL {number} of notify.urls."
        retrying = Retrying(
            retry=retry_if_result(lambda sent: not sent),
            stop=stop_after_attempt(_TRIES),
            wait=wait_exponential(),
            retry_error_callback=lambda _: False,
        )
        sent = retrying(target.notify, body, title, notify_type=kind, body_format=apprise.NotifyFormat.TEXT)
        return "" if sent else f"URL {number} of notify.urls did not take it, in {_TRIES} tries."

    # Apprise loads its services on first use, which is best done by one thread.
    apprise.Apprise().add([*urls])
    with ThreadPoolExecutor() as pool:
        return " ".join(filter(None, pool.map(send, urls, range(1, len(urls) + 1))))
