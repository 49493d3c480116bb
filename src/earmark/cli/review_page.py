"""`earmark review` with no file: the page, and then what has been saved on it."""

import argparse
from pathlib import Path

from earmark.api.review_page import ReviewPage, review_page
from earmark.cli import guard, serve
from earmark.cli.output import store_of
from earmark.cli.progress import progress
from earmark.report.formats.terminal import console, print_result
from earmark.report.wording.printable import printable
from earmark.review.listening.draft_queue import DraftQueue
from earmark.review.listening.spot_queue import SpotQueue


def execute(args: argparse.Namespace) -> int:
    if args.manifest:
        guard.check([guard.Output("--manifest", Path(args.manifest))], [], store_of(args))
    given = {name: getattr(args, name) for name in ("rater", "share", "manifest", "seed", "align")}
    with progress() as shown:
        page = review_page(args.run, store=store_of(args), progress=shown, **given)
        server = None if args.summary else page.server(args.port, shown)
    if server:
        greeting = f"Review run {page.run} at {server.url}\nEach answer is saved at once."
        serve.until_stopped(server, args, greeting)
        print()
    _summarise(page)
    return 0


def _summarise(page: ReviewPage) -> None:
    begun = [queue for queue in page.queues.values() if queue.standing().done]
    if not begun:
        print(f"Nothing has been answered for run {page.run} yet.")
    corrected = None
    for queue in begun:
        if isinstance(queue, SpotQueue):
            print_result(queue.review.result()._document, console())
        elif isinstance(queue, DraftQueue):
            print("", *map(printable, queue.verdict().sentences), sep="\n")
            corrected = queue
    if corrected:
        print(printable(corrected.write_manifest()))
