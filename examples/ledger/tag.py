"""Run `weir ledger --root .` in this folder, then this script in any number of terminals."""

from weir import ledger


def tag(review: dict[str, str]) -> dict[str, str]:
    return review | {"mood": "glad" if "good" in review["text"].lower() else "cross"}


ledger.map(tag, "tag", input="reviews.csv", output="tagged.jsonl", ordered=True)
